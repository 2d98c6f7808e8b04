"""How soon the studio sounds a new song and an edited line, beside rendering the whole song."""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from browsing import Server, chromium, visiting

from descant.files import EXAMPLES

# For lines 2 to 4 of the example words.
RETYPED = (
    "Your hat is lying on the stair",
    "I hear the morning traffic slow",
    "And leave the letter on the chair",
)
# When the transport next plays, on the clock of `time.time`.
NEXT_SOUND = """() => { window.sounded = new Promise((resolve) => {
    const play = document.querySelector("#play");
    new MutationObserver(() => play.dataset.state == "playing" && resolve(Date.now() / 1000))
        .observe(play, { attributes: true });
}) }"""
PLAY_WHEN_WRITTEN = """() => new MutationObserver((_, observer) => {
    if (!document.querySelector(".line")) return;
    observer.disconnect();
    document.querySelector("#play").click();
}).observe(document.body, { childList: true, subtree: true })"""


def measure(page, folder, backing):
    """Seconds: to the first sound, to each retyped line's, and to the whole song as WAV."""

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def sounded():
        when = page.evaluate("sounded")
        press("Pause")
        return when

    page.locator(".song input[type=file]").set_input_files(backing)
    press("My words")
    press("Use example words")
    page.evaluate(NEXT_SOUND)
    page.evaluate(PLAY_WHEN_WRITTEN)
    press("Write the song")
    first = sounded()
    clips = (folder / "works" / page.url.partition("#")[2]).glob("*.mid")
    first -= max(map(os.path.getmtime, clips))  # The song's is written as its tune is finished.
    edits = []
    for number, text in enumerate(RETYPED, 2):
        page.locator(f"#line-{number}").click()
        page.locator("#new-words").fill(text)
        page.wait_for_timeout(3000)  # as long as it takes to type
        page.evaluate(NEXT_SOUND)
        began = time.time()
        page.keyboard.press("Enter")
        edits.append(sounded() - began)
    page.wait_for_timeout(3000)  # The page stops fetching sound.
    press("Download")
    with page.expect_download():
        began = time.time()
        page.locator("#formats button", has_text="WAV").first.click()
    return first, median(edits), time.time() - began


def main(backings):
    with (
        tempfile.TemporaryDirectory() as folder,
        Server("studio", "--no-browser", "--folder", folder) as server,
        chromium() as browser,
    ):
        for backing in backings or [EXAMPLES / "backing.mid"]:
            with visiting(browser, server.url) as page:
                first, edit, whole = measure(page, Path(folder), backing)
                print(
                    f"{Path(backing).name}, {page.locator('.time .quiet').inner_text()[-4:]}:"
                    f" whole {whole:.1f} s, first sound {first / whole:.3f},"
                    f" edited line {edit / whole:.3f}, load {os.getloadavg()[0]:.1f}",
                    flush=True,
                )


if __name__ == "__main__":
    main(sys.argv[1:])
