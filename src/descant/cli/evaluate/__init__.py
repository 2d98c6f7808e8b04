"""descant evaluate: one subcommand a subject, each in its own module."""

from typer import Typer

from descant.cli.evaluate import analysis, language, piano, singing, songs, thesis

command = Typer(help="Measure the models.", no_args_is_help=True)
command.command()(piano.steering)
command.command()(piano.piano)
command.command()(piano.long_form)
command.command()(piano.endings)
command.command()(piano.control)
command.command()(language.extraction)
command.command()(language.pronunciation)
command.command()(analysis.harmony)
command.command()(analysis.beats)
command.command()(analysis.form)
command.add_typer(thesis.command, name="thesis")
command.command()(singing.singing)
command.command()(songs.songs)
command.command()(songs.vocal_steering)
command.command()(songs.melody_inputs)
