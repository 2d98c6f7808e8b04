"""What a line of a typed sheet is, by its own looks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from descant import limits
from descant.formats.accompaniment import STYLES, bands
from descant.music.notation import BAR_LINE, chord_names, parts, system_of
from descant.music.sections import SECTION_NAME, section_kind

LineKind = Literal[
    "gap", "heading", "end", "repeat",  # the sheet's form
    "words", "chords", "settings", "title",  # what is performed
    "details", "directions", "tablature", "comments", "talk",  # what is left out
]  # fmt: skip
AS_TYPED = ">"  # a line that starts with it is sung, whatever it looks like


@dataclass(frozen=True)
class TypedLine:
    """A line, or a part of one: `Intro: G C` is a heading and then chords."""

    kind: LineKind
    text: str = ""
    times: int = 1
    name: str = ""  # of a setting, a system of chords, or whose chords a heading borrows; AS_TYPED
    unsure: bool = False  # whether it could as well be words
    number: int = 0
    label: int = 0  # the number that a chat's answer gives it


_BY = r"(?:(?:words|lyrics|music|written|composed|arranged|tabbed|transcribed|and|&) ){1,4}by"
_PATTERNS: dict[LineKind, str] = {  # the lines that one pattern gives away
    "gap": r"[^\w.…%&/|]*|[-_|:+ ]*(?:--|__)[-_|:+ ]*+|\.",
    "end": r"\{(?:end_of_[\w-]+|eo[cvbtg])\}",
    "title": r"(?i)[*_#\[ ]*+(?:song title|title|ti|song(?=\W+(?-i:[A-Z])))\**\s*[:=](.*)",
    "tablature": r"(?=.*--)(?:[A-Ga-g][#b]?\s*[|:\[]|(?=.*\d)[A-Ga-g]?)"
    r"[-\d|:hpbrsxvt/\\~^().*<>\]= ]{5,}+.{0,30}"
    r"|(?:[A-H]\S{0,9}[\s:=-]++[(\[]?[x\d](?:[- ]?[x\d]){5}[)\]]?[\s,]*)++"  # fingerings
    r"|(?=.*[U↑])(?=.*[D↓])[-DUx↓↑ ]{4,}",  # strumming
    "details": r"(?i)(?!.*\b(?:capo|key|tempo)\b)[\W_]*+(?:"
    r"(?:artist|(?<=\[)a[rl]|album|author|composer|writer|genre|tuning|e-?mail|difficulty"
    rf"|(?:song )?structure|strum\w*(?: pattern)?)\W{{0,3}}[:=].*"
    rf"|{_BY}(?::| (?-i:[A-Z])).*|e a d g b e|dadgad"
    r"|(?:standard|(?:drop|open) [a-g]\b)(?: tuning.*|\W*+(?:[a-g][#b]?\W*+){6})|drop d"
    r"|(?:copyright|c\)) .*\d{4}.*|(?-i:c\)) .*|ccli .*|(?-i:TODO).*|sent from my i\w+"
    r"|page \d+(?: of \d+)?|\d+ contributors?.*|you might also like|\d*embed)\W{0,3}"
    r"|.*(?:©|all rights reserved|https?://|www\.\w|\w@\w++\.\w).*",
}
_FIELDS = (
    r"notes?|flow|order|form|text|tune|source|date|(?:words|lyrics|music)(?: (?:and|&) music)?"
)
_IS = r"\s*+[:=–-]?\s*+"
_SETTINGS = {  # with the value as the one group that matches
    "tempo": rf"(?:tempo|bpm|♩|q(?= ?=)){_IS}(?:♩ ?= ?|~|ca?\. ?|about )?"
    r"(\d+(?:[.,]\d+)?)(?: ?[-–] ?\d{2,3})?(?: ?bpm)?"
    r"|(?:about |around |~)?(\d+(?:\.\d+)?)(?:[-–]\d{2,3})? ?bpm"
    r"|tempo ?[:=] *([a-z]+)(?!.*\d\d)",
    "meter": rf"(?:meter|metre|time(?: signature| sig)?){_IS}(\d+ ?/ ?\d+|waltz)"
    r"|(?:in )?((?:[2-9]|1[0-5])/(?:[248]|16))(?: time| feel)?|(waltz|common|cut) time",
    "key": r"(?:(?:in )?(?:the |new )?key(?: change)?|change key|modulat\w+|tonart"
    r"|(?<![\w'] )in(?= (?-i:[A-G]))|^(?=\S+ m(?:aj|in)or(?:$|,? \d)))"
    rf"{_IS}(?:of |(?:up )?to )?\[?([a-h]"
    r"(?:[#♯b♭]|is|e?s|[ -]?(?:sharp|flat))?(?:[ -]?(?:major|minor|maj|min|dur|moll|m))?)\]?",
    "capo": rf"capo{_IS}(?:on |at )?(?:the )?(?:fret )?(1?\d|vi{{0,3}}|iv|i{{1,3}}|no capo|none|no)"
    r"(?:st|nd|rd|th|\.)?(?: fret| bund)?|(no) capo",
    "transpose": rf"transpose{_IS}([+-]?1?\d)",
    "up": r"(?:(?:key change|modulat\w+|transpose)\W{1,3})?up (?:by )?"
    r"((?:a |one |two |\d )?(?:half|whole|full)?[ -]?(?:a )?(?:step|tone|semitone)s?)",
    "style": rf"style{_IS}({'|'.join(STYLES)})",
    "band": rf"band ?[:=] *({'|'.join(bands())})",
    "swing": r"swing ?[:=] *(yes|on|true|no|off|false)|feel ?[:=] *(swing|swung|shuffle|straight)",
    "drums": rf"drums{_IS}(yes|on|true|no|off|false|none)|^(drums):?$",
}
SETTING_NAMES = "tempo|bpm|meter|time|key|capo|transpose|style|drums|band|swing"
_SETTING = re.compile(
    rf"(?i)(?<![\w/.])(?:{'|'.join(f'(?P<{name}>{form})' for name, form in _SETTINGS.items())})"
    rf"(?=\.?(?:$|\s\s|\s?[,;|(•·)\]/=–—-])|\s(?:{SETTING_NAMES}|\d))"
)
_DIRECTING = re.compile(  # a direction has one of these words, and else only joining ones
    r"(?i)\b(?:repeats?|fades?|fading|let (?:it )?ring|strums?|spoken|whispered|soft(?:ly|er)?"
    r"|quiet(?:ly)?|loud(?:ly|er)?|gently|slow(?:ly|er)?|fast(?:er)?|build(?:ing)?|rit(?:ard)?|rall"
    r"|rubato|moderate(?:ly)?|tacet|a ?cap+el+a|instrumental|riff|lick|guitar|piano|bass|drums|band"
    r"|solo|vocals?|harmon(?:y|ies)|unison|palm muted?|bars|twice|optional|modulate|semitone"
    r"|key change|segno|pause|(?:end|finish|hold|stop)(?:ing)? on (?-i:[A-G])\S*"
    r"|(?:half|whole)[ -]step|(?:finger)?pick(?:ed|ing)|ad[ -]libs?|tempo|d\.[cs]|coda|fine|same)\b"
)
_JOINING = re.compile(
    r"(?i)\b(?:a[ls]?|and|the|to|then|till|until|of|in|out|up|on|with|only|all|no|each|one"
    r"|enters?|single|full|here|very|times?|last|first|end|big|verse|chorus|bridge|x?\d+x?"
    r"|lines?|chords|intro|outro)\b"
)
_PLAIN_NAME = "verse|chorus|bridge|intro|outro|refrain|middle|interlude|instrumental|turnaround"
_HEADING = re.compile(
    rf"(?i)([\[(]?) ?((?:repeat|back to) (?:the )?(?=\S* ?(?:{_PLAIN_NAME})))?"
    rf"(?:(?<=\[)[a-z]+ (?={_PLAIN_NAME}))??(?!V7)({SECTION_NAME})(?![\w'’])(.*)"
)
_DECORATION = re.compile(  # around a heading, but not the minus of a last chord, as in "V: 1 6-"
    r"^[-–#=*_<~ ]++|\*|(?<![-–=_>~])(?!(?<=[ :][A-G1-7])-$|(?<= [A-G1-7b#]{2})-$)[-–=_>~]++$"
)
_TIMES = re.compile(
    r"(?i)(?:[(\[]\s*|(?<![^\s|:\])]))(?:(?:repeat|play|sing) )?"
    r"(?:[x×] ?(\d{1,6})|(\d{1,6}) ?[x×])[)\]:*\s]*$"
    r"|[(\[](?:(?:repeat |play |sing )?(?:twice|(\d) times)|repeat)[)\]]$|(?<=\| )(\d) times$"
)
_EMPHASIS = re.compile(r"(?<=[^\W_])[_~]++|(?<![^\s(])[*_]++(?=\S)|(?<=[^\s*])\*++(?!\w)")
_COMMENT = re.compile(
    r"(?:^|\s)(?:#(?![1-7]|[IViv]+\b)|//(?= ?(?![A-H][#b]?(?:m|sus|\b|\d))[^\W\d][^|]{0,80}$)).*"
)
_BRACKETS = re.compile(r"\[[^\[\]]*\]|\([^()]*\)")
BEAT_COUNT = re.compile(r"(?<=[\w#+])\(([1-468])(?: beats?)?\)")
_BAR_COUNT = re.compile(r"(?<![^\s|])([A-H][^\s|]{0,12}?)(?:[x×](1?\d)\b| ?\((1?\d) bars?\))")
_RUN_COUNT = re.compile(r"(?<=[\w#+)]) ++\(?[x×](1?\d)\)?(?= +\(?[A-H]| *$)")
_SUNG_CHORD = re.compile(r"(?i)[a-h]o|as|es|[adh]is|ebb|[ae]m(?:i|ma)")  # Do is D diminished
_UNSURE_CHORDS = re.compile(r"\W*+(?:(?:[a-hiI]|[aehH]m)\b\W*+)++|\s*+\d\S*")


@lru_cache(maxsize=1024)
def read_line(row: str) -> Sequence[TypedLine]:
    """As the first of these kinds that it fits, and else as words."""
    if row.lstrip().startswith(AS_TYPED) and re.search(r"[\w.…&+%]", row):
        return [TypedLine("words", row.lstrip()[1:].strip(), name=AS_TYPED)]
    if len(row) > limits.CHART_LINE.most:
        return as_words(row)
    for kind, pattern in _PATTERNS.items():
        if match := re.fullmatch(pattern, row.strip()):
            return [TypedLine(kind, " ".join(match[match.lastindex or 0].strip("*_] ").split()))]
    comment = None if section_kind(row) else _COMMENT.search(row)
    said = row[: comment.start()] if comment else row
    comments = [TypedLine("comments", comment[0].lstrip("# "))] if comment else []
    for reader in _READERS:
        if lines := reader(said):
            return lines + comments
    return as_words(row) if said.strip() else comments


def _repeat(row: str) -> list[TypedLine]:
    """`x2` by itself."""
    rest, times = _without_times(row.strip("*_ "))
    return [TypedLine("repeat", row, times)] if times != 1 and not rest else []


def _settings(row: str) -> list[TypedLine]:
    """One or several, perhaps beside a remark or bars. `Key: under the mat` is unsure."""
    plain = row.replace("*", "").strip("_()[] ")
    found = list(_SETTING.finditer(plain))
    lead = plain[: found[0].start()] if found else ""  # one word, or anything before a break
    may_lead = re.fullmatch(r"(?i)(?:[a-z]{3,}\W*|.*(?:[,;(\]–-] ?|(?::|tuning|  ).*))?", lead)
    if found and may_lead and not (found[0]["meter"] and _chords(lead)):
        rest = re.sub(r"[\[\]]|\(\W?\)", "", _SETTING.sub("", plain)).rstrip(" ,;•·(–-")
        values = [(x.lastgroup or "", [*filter(None, x.groups())][-1]) for x in found]
        remark = [TypedLine("details", rest.strip(" ,;|•·(-"))] if re.search(r"\w", rest) else []
        settings = [TypedLine("settings", value, name=name) for name, value in values]
        return settings + (remark and (_heading(rest) or _chords(rest) or remark))
    if named := re.fullmatch(rf"(?i)({SETTING_NAMES}|{_FIELDS})\s*[:=]\s*(.+)", plain):
        is_phrase = bool(re.search(" [a-z]", named[2])) and not _direction(named[2])
        return [TypedLine("details", row, name=named[1].lower(), unsure=is_phrase)]
    return []


def _heading(row: str) -> list[TypedLine]:
    """A section's name, and whatever shares its line. A bare `Hook` or `Break` is unsure."""
    plain = re.sub(r"(?i) chords:| = ", ": ", _DECORATION.sub("", row)).replace(" twice", " x2")
    if (same := re.search(rf"(?i)\bsame as (?={_PLAIN_NAME})", plain)) and _HEADING.match(plain):
        plain = f"Repeat {plain[same.end() :]}"
    count_last = re.sub(r"^([^:|]+?)( \(?(?:x\d+|\d+x)\)?)([ :].+)", r"\1\3\2", plain)
    plain, times = _without_times(count_last)
    if not (match := _HEADING.fullmatch(plain)):
        return []
    bracket, recall, name, rest = match.groups()
    is_plain = bool(re.search(rf"(?i){_PLAIN_NAME}|\d", name))
    remark = ""  # anything can be one within square brackets, or in brackets after a plain name
    if own := re.match(r"[^\]]*" if bracket == "[" else r" *[(\[][^)\]]*", rest):
        remark, rest = (own[0], rest[own.end() + 1 :]) if is_plain or bracket else ("", rest)
    is_aside = re.fullmatch(r" +[-–—] .*| *\([^()]*\)", rest) and not _chords(rest)
    if is_aside and (is_plain or bracket):
        remark, rest = f"{remark} {rest.strip(' ()')}", ""
    rest = rest.removesuffix(")") if bracket == "(" and "(" not in rest else rest
    beside, text, has_colon = [], rest.lstrip(":-–, "), rest.lstrip().startswith(":")
    if re.search(r"\w|\.\.|…", text):
        beside = _chords(text) or _direction(text) * (is_plain or not rest[1].isalpha())
        if not (beside := beside or as_words(text) * (has_colon or bracket == "[")):
            return []
    if bracket or recall or (is_plain and not has_colon):  # the heading vouches for a direction
        beside = [replace(x, unsure=False) if x.kind == "directions" else x for x in beside]
    if any(line.kind in ("chords", "words") for line in beside):
        beside, times = [replace(line, times=line.times * times) for line in beside], 1
    if re.search(r"\w", remark := remark.strip(" :|,-–—([")):
        chords = [line for line in _chords(remark) if line.name == "letters"]
        beside += chords or [TypedLine("directions", remark)]
    over = re.search(rf"(?i)(?<=over )(?:the )?({_PLAIN_NAME})|({_PLAIN_NAME}) chords", remark)
    like = (over and section_kind(over[1] or over[2])) or ""
    heading = TypedLine("heading", name, times, like, not is_plain and row.strip() == name)
    return [heading, *beside, *[TypedLine("end")] * bool(recall)]


def _label(row: str) -> list[TypedLine]:
    """A heading that names no kind of section, such as `[A]` or `Riff:`."""
    plain, times = _without_times(row.strip())
    match = re.fullmatch(r"\[(\w[^\[\]|]*)\]:?([^\[]*)|(\w[^\[|:(]{0,40}?)[:)](?!\|)(.*)", plain)
    name, rest = filter(lambda group: group is not None, match.groups()) if match else ("", "")
    if not name or (len(name) > 1 and _chords(name)):
        return []
    if not rest:
        return [TypedLine("heading", name.strip(), times, unsure=True)]
    chords = [replace(line, times=line.times * times) for line in _chords(rest) if not line.unsure]
    return chords and [TypedLine("heading", name.strip()), *chords]


def _chords(row: str) -> list[TypedLine]:
    """Chords alone, with any remarks beside them. A slip among many doesn't make them words."""
    if "[|]" in row and re.search(r"[^\W\d]{2}", _BRACKETS.sub("", row)):  # bar lines among words
        return []
    row = _written_out(re.sub(r" (?=\(\d beats?\))", "", row))
    remarks = [
        remark
        for remark in re.findall(r"(?<![^\s|])(?:\([^()]*\)|<-.*|[a-z]{3}[a-z\d !]{0,40}$)", row)
        if not (system_of(remark) or _repeat(remark)) and (remark[0] in "(<" or _direction(remark))
    ]
    for remark in remarks:
        row = row.replace(remark, " " * len(remark))
    row, times = _without_times(row.rstrip())
    row = re.sub(r"[\[\]]|^ *\d+[.)]?(?= *\|:? *[A-G])", " ", row)  # and the number of a first bar
    bare = BEAT_COUNT.sub("", row)
    names, system, bar_lines = chord_names(bare), system_of(bare), len(BAR_LINE.findall(row))
    known = sum(bool(parts(name, "letters")) and name[0].isupper() for name in names)
    if bar_lines:
        is_chords = bool(system) or 2 * known >= len(names) or bar_lines > len(names)
    elif all(map(_SUNG_CHORD.fullmatch, names)):
        is_chords = not names and bool(re.search("[/%Nn]", row))
    else:
        is_chords = bool(system) or 3 * known > 2 * len(names)
    if not is_chords:
        return []
    counts = system == "numbers" and "".join(names) in "1234567 7654321"
    unsure = not bar_lines and bool(counts or _UNSURE_CHORDS.fullmatch(row))
    system = "small letters" if system == "letters" and row.islower() else system
    chords = TypedLine("chords", row, times, system, unsure)
    return [chords, *(TypedLine("directions", remark) for remark in remarks)]


def _written_out(row: str) -> str:
    """`G D x2 Em`, `Cx2` and `C (2 bars)`. A lone count after several chords is the line's."""
    *runs, last = _RUN_COUNT.split(row)
    if runs and (runs[2:] or last.strip()) and "|" not in row:
        groups = (re.split(r"(?<!\S)\(([^()]*)\)$", run)[:2] for run in runs[::2])
        counted = zip(groups, map(int, runs[1::2]), strict=True)
        return "".join("".join(head) + f" {run}" * n for (*head, run), n in counted) + last
    first, between = _BAR_COUNT.search(row), " | " if "|" in row else " "
    if not first or (first[3] and row[: first.start()].strip() and not row[first.end() :].strip()):
        return row
    return _BAR_COUNT.sub(lambda x: between.join([x[1]] * int(x[2] or x[3])) or x[0], row)


def _direction(row: str) -> list[TypedLine]:
    """`(fade out)` is one. Without its brackets it is unsure."""
    rest, count = _DIRECTING.subn("", row)
    if not count or re.search(r"[^\W_]", _JOINING.sub("", rest)):
        return []
    return [TypedLine("directions", row.strip(), unsure=row.strip()[0].isalnum())]


def as_words(row: str) -> list[TypedLine]:
    """Chords in brackets among the words go above them. Directions in brackets aren't sung."""
    row, times = _without_times(row)
    sung, _, after = row.partition("   ")  # chords may stand off to the right
    if sung and re.match(" *+[A-G]..", after) and any(not x.unsure for x in _chords(after)):
        return [TypedLine("chords", after.strip(), name="letters"), *as_words(f"{sung} x{times}")]
    above, words, others, start = "", "", [], 0
    for match in _BRACKETS.finditer(row):
        inside, is_square = match[0][1:-1].strip(), match[0][0] == "["
        is_chord = inside[:1] in "ABCDEFG" and " " not in inside and _chords(inside)
        is_echo = inside.lower() in row[: match.start()][-200:].lower()
        if not (is_square or is_chord or (_direction(inside) and not is_echo)):
            continue
        words, start = words + row[start : match.start()], match.end()
        if inside and system_of(inside):
            above = above.ljust(len(words)) + inside + " "
        elif start == len(row) and re.fullmatch("(?i)chorus|refrain", inside):
            others += [TypedLine("heading", inside), TypedLine("end")]
        else:
            others.append(TypedLine("directions", match[0]))
    words = _EMPHASIS.sub("", words + row[start:])
    is_sung = bool(re.search(r"[^\W_]|[&+%…]|\. ?\.", words))
    chords = TypedLine("chords", above, 1 if is_sung else times, system_of(above))
    return [chords] * bool(above) + [TypedLine("words", words, times)] * is_sung + others


def _without_times(row: str) -> tuple[str, int]:
    """The row before a closing `x2`, and that number."""
    if not (match := _TIMES.search(row, max(len(row) - 24, 0))) or _RUN_COUNT.findall(row)[1:]:
        return row.rstrip(), 1
    return row[: match.start()].rstrip(), int(match[match.lastindex] if match.lastindex else 2)


_READERS = _repeat, _settings, _heading, _label, _chords, _direction
