"""How much descant takes in. Each limit is far above what musicians bring."""

from dataclasses import dataclass

from descant.errors import DescantError


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str

    def check(self, amount: float, subject: str = "It") -> None:
        if not amount <= self.most:
            raise DescantError(f"{subject} is past descant's limit of {self.most:,} {self.unit}.")


FILE_BYTES = Limit(32_000_000, "bytes a file")
RECORDING_BYTES = Limit(700_000_000, "bytes a recording")  # HEARD_SECONDS of 96 kHz, 24-bit stereo
UNPACKED_BYTES = Limit(32_000_000, "bytes unpacked")
XML_TAGS = Limit(2_000_000, "XML tags")
BARS = Limit(20_000, "bars")
SECTIONS = Limit(1_000, "sections")
TRACKS = Limit(1_000, "tracks")
NOTES = Limit(250_000, "notes")
EVENTS = Limit(1_000_000, "events other than notes")
NEW_NOTES = Limit(20_000, "new notes")
NEW_BARS = Limit(1_000, "new bars")
NEW_SECONDS = Limit(1_800, "new seconds")
SECONDS = Limit(4 * 3600, "seconds")
AUDIO_SECONDS = Limit(3600, "seconds of audio")
HEARD_SECONDS = Limit(1200, "seconds of a recording to analyse")
QUARTERS = Limit(100_000, "quarter notes of length")
TEXT_BYTES = Limit(200_000, "bytes of text")
LYRIC_CHARACTERS = Limit(50_000, "characters of lyrics")
NESTING = Limit(20, "levels of nesting")
CHART_LINE = Limit(2_000, "characters a line")
