"""descant studio"""

import webbrowser
from pathlib import Path
from threading import Thread
from typing import Annotated

from typer import Option, get_app_dir

from descant.cli import options
from descant.cli.console import note, say
from descant.cli.options import Host, Port


def command(
    port: Port = 7440,
    host: Host = "127.0.0.1",
    browser: Annotated[bool, Option(help="Open the studio in a browser.")] = True,
    folder: Annotated[
        Path | None, Option(help="Where work is kept. By default, among your application data.")
    ] = None,
    piano_model: options.Model = None,
    melody_model: options.Model = None,
    lyrics_model: Annotated[
        str | None, Option(help="A Hugging Face language model, by name or folder.")
    ] = None,
    device: options.Device = None,
) -> None:
    """Write piano pieces and songs in a browser."""
    from descant.studio.model_edits import Models
    from descant.studio.server import studio_app
    from descant.studio.studio import Studio
    from descant.web.app import Address, run_server

    address, folder = Address(host, port), folder or Path(get_app_dir("descant"), "studio")
    studio = Studio(folder, Models(piano_model, melody_model, lyrics_model, device))

    def announce(url: str) -> None:
        say(f"The studio is at {url}")
        note(f"Work is kept in {folder}. Ctrl+C stops the studio.")
        if not address.is_local:
            note("It has no login: anyone who can reach this address can use it and see your work.")
        if browser:  # Some browsers hold their caller until they close.
            Thread(target=webbrowser.open, args=[url], daemon=True).start()

    run_server(studio_app(studio, address), address, announce, folder / "port")
