"""Each format's reader and writer.

`reading._parse` picks the reader by a file's contents, and `descant.saving.FORMATS` the writer by
its suffix: a new format is one module here and one line there.
"""

from descant.formats.midi.editing import add_part, adjust
from descant.formats.reading import Music, as_backing, as_score, read, read_text
from descant.formats.record import read_record, recorded_take
from descant.formats.sheets.chart import parse_chart

__all__ = [
    "Music",
    "add_part",
    "adjust",
    "as_backing",
    "as_score",
    "parse_chart",
    "read",
    "read_record",
    "read_text",
    "recorded_take",
]
