"""Letters as people type them: what they say aloud, and which letters go with which syllable."""

import re
import unicodedata
from functools import lru_cache

from descant.language.phonemes import Phonemes, is_vowel, syllable_starts

_PLAIN = str.maketrans(
    {"’": "'", "‘": "'", "`": "'", "´": "'", "ʼ": "'", "æ": "ae", "œ": "oe", "ø": "o", "ß": "ss"}
)
_SIGNS = {"&": "and", "+": "plus", "%": "percent"}
_NUMBER = r"\d+(?:,\d{3})*(?:st|nd|rd|th|'?s(?![a-z]))?"
# A run of letters with its apostrophes and combining accents, a number, or a sign that is said.
PIECE = re.compile(
    rf"(?:['’‘`´ʼ]?[^\W\d_][\u0300-\u036f]*)+['’‘`´ʼ]?|{_NUMBER}|[&+%]", re.IGNORECASE
)

# The letters on which each sound's spelling can begin, likeliest first.
_LETTERS = {
    "AA": "oaeu", "AE": "a", "AH": "uaoeiy", "AO": "oau", "AW": "oa", "AY": "iyeau", "EH": "eau",
    "ER": "eiuoary", "EY": "ae", "IH": "iyeauo", "IY": "eyi", "OW": "oea", "OY": "o", "UH": "ou",
    "UW": "oue", "CH": "ct", "DH": "t", "F": "fpg", "G": "gx", "HH": "hwj", "JH": "jgd",
    "K": "ckqx", "N": "kn", "NG": "n", "R": "rw", "S": "scxz", "SH": "stc", "T": "td", "TH": "t",
    "V": "vf", "W": "wuo", "Y": "yiue", "Z": "zsx", "ZH": "szgj",
}  # fmt: skip


def plain(text: str) -> str:
    """Lower case, with straight apostrophes and no accents."""
    if text.isascii():
        return text.lower().replace("`", "'")
    letters = unicodedata.normalize("NFKD", text.lower().translate(_PLAIN))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def spoken(text: str) -> list[str]:
    """The plain words that the text says aloud: "Route 66!" is route, sixty, six."""
    words = []
    for piece in map(plain, PIECE.findall(text)):
        words += _number(piece) if piece[0].isdigit() else [_SIGNS.get(piece, piece)]
    return words


def _number(piece: str) -> list[str]:
    from inflect import engine

    digits, say = re.sub(r"\D", "", piece), engine().number_to_words
    is_year = len(digits) == 4 and "," not in piece and 1100 <= int(digits) < 2100
    if len(digits) > 12 or digits.startswith("0"):
        words = say(digits, group=1)
    elif piece.endswith(("st", "nd", "rd", "th")):
        words = say(engine().ordinal(digits))
    elif is_year and not digits.startswith("200"):
        words = str(say(digits, group=2, zero="oh")).replace("oh oh", "hundred")
    else:
        words = say(digits)
    return re.findall(r"[a-z']+", f"{words}" + "'s" * piece.endswith("s"))


@lru_cache(maxsize=2**16)
def syllable_cuts(text: str, phonemes: Phonemes) -> tuple[int, ...]:
    """Where in `text` each syllable after the first begins.

    Every syllable gets a character if there are enough; the second syllable of "7" has none.
    """
    starts = syllable_starts(phonemes)[1:]
    if not starts:
        return ()
    places = [i for i, character in enumerate(text) if character.isalnum()] or [0]
    letters = "".join(plain(text[i : i + 1])[:1] or " " for i in places)
    anchors = _anchors(letters, phonemes)
    cuts = [0]
    for done, start in enumerate(starts):
        cut = anchors[start]
        if not is_vowel(phonemes[start]):
            pair = letters[cut : cut + 2]
            cut += {letters[cut] * 2: 1, "ck": 2}.get(pair, 0)  # hel-lo, luck-y
        cuts.append(max(cuts[-1] + 1, min(cut, len(letters) - len(starts) + done)))
    return tuple(places[cut] if cut < len(places) else len(text) for cut in cuts[1:])


def _anchors(letters: str, phonemes: Phonemes) -> list[int]:
    """The letter on which each phoneme begins: the best path that never goes back."""
    paths: list[tuple[float, list[int]]] = [(0.0, [])] * len(letters)
    for phoneme in phonemes:
        likely = _LETTERS.get(phoneme.rstrip("012"), phoneme.lower())
        best_before, extended = (-len(phonemes) - 1.0, [0] * len(paths[0][1])), []
        for place, (letter, (score, path)) in enumerate(zip(letters, paths, strict=True)):
            shared = (score - 0.6 * bool(path), path)  # two sounds on one letter, as on x
            total, before = max(best_before, shared, key=lambda choice: choice[0])
            fit = 1 - 0.05 * likely.index(letter) if letter in likely else 0
            extended.append((total + fit - 0.001 * place, [*before, place]))
            best_before = max(best_before, (score, path), key=lambda choice: choice[0])
        paths = extended
    return max(paths, key=lambda choice: choice[0])[1]
