"""MIDI's numbers. A message is its status byte and its data, without a length."""

from typing import Literal

from descant.music.score import KEY_SIGNATURE

NOTE_OFF = 0x80
NOTE_ON = 0x90
KEY_PRESSURE = 0xA0
PROGRAM_CHANGE = 0xC0
SYSEX = 0xF0
SYSEX_ESCAPE = 0xF7
META = 0xFF

TRACK_NAME = b"\xff\x03"
PORT = b"\xff\x21"
END_OF_TRACK = b"\xff\x2f"
TEMPO = b"\xff\x51"
METER = b"\xff\x58"
RECORD = b"\xff\x7f\x7ddescant"  # sequencer-specific, under the id for non-commercial use

TEXT_KINDS: dict[bytes, Literal["lyric", "text", "marker"]] = {
    b"\xff\x01": "text",
    b"\xff\x05": "lyric",
    b"\xff\x06": "marker",
}


def key_signature(sharps: int, minor: bool) -> bytes:
    return KEY_SIGNATURE + bytes((sharps & 0xFF, minor))
