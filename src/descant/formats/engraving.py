"""Printed pages: Verovio engraves the MusicXML as SVG, and Typst binds those pages as a PDF."""

import json
import re
import threading
import time
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from typing import Any
from xml.etree.ElementTree import Element, fromstring, tostring

from descant.errors import DescantError, warn
from descant.formats.musicxml.elements import add, number, read_harmony
from descant.formats.musicxml.rhythm import QUARTER
from descant.formats.musicxml.writer import musicxml_tree
from descant.limits import Limit
from descant.music.take import Material

_PRINTED_NOTES = Limit(30_000, "notes and rests")
_OPTIONS = {  # Lengths are in tenths of a millimetre, or in `unit`s of half a staff space.
    "pageWidth": 2100, "pageHeight": 2970, "unit": 8.5, "svgViewBox": True, "svgRemoveXlink": True,
    "pageMarginLeft": 140, "pageMarginRight": 120, "pageMarginTop": 110, "pageMarginBottom": 130,
    "breaks": "smart", "breaksSmartSb": 0.4, "spacingSystem": 8, "measureMinWidth": 24,
    "lyricWordSpace": 2, "breaksNoWidow": True,
    "condense": "encoded", "condenseTempoPages": True, "systemDivider": "none",
    "footer": "none", "smuflTextFont": "none", "xmlIdSeed": 1,
}  # fmt: skip
_LOCK = threading.Lock()  # Verovio keeps state outside its toolkits.
_SVG = "{http://www.w3.org/2000/svg}"
_FONTS = "Libertinus Serif, Times New Roman, Times, serif"  # The first comes with Typst.
# Verovio sets these in a music font that neither a PDF nor an <img> would load.
_SIGNS = str.maketrans({
    "\ueca5": "♩", "\uecb7": ".", "\uea64": "♭", "\uea65": "♮", "\uea66": "♯", "\uea63": "♭♭",
    "\uea67": "×", "\ue260": "♭", "\ue261": "♮", "\ue262": "♯", " ": "", "\xa0": "",
})  # fmt: skip
_UNDRAWN = re.compile("placeholder|labelAttr")
_WIDEST_TITLE = 70  # characters at full size
# The pages are data, so nothing in them is read as Typst's markup.
_BINDING = b"""
#set page(paper: "a4", margin: 0pt)
#for svg in json(bytes(sys.inputs.pages)) { page(image(bytes(svg), width: 100%)) }
"""


def svg_pages(work: Material) -> list[str]:
    """A4 pages that stand alone: no script, link or font, and the user's words as text."""
    import verovio

    score = musicxml_tree(work)
    _PRINTED_NOTES.check(len(score.findall("part/measure/note")), "To be printed, the music")
    _suit_verovio(score)
    with _LOCK:
        verovio.enableLog(verovio.LOG_OFF)
        toolkit = verovio.toolkit(False)
        toolkit.setResourcePath(str(files("verovio") / "data"))
        toolkit.setOptions(_OPTIONS)
        if not toolkit.loadData(tostring(score, encoding="unicode")):
            raise DescantError("Verovio couldn't engrave the music. Save it as .musicxml instead.")
        # With more than one harmony, a singer could no longer tell whose staff is whose.
        if len(score.findall("part")) == 2 and score.find("part[2]//lyric") is not None:
            toolkit.loadData(_condensed(toolkit.getMEI()))
        pages = [toolkit.renderToSVG(page + 1) for page in range(toolkit.getPageCount())]
    return list(map(_portable, pages))


def pdf_bytes(work: Material) -> bytes:
    """PDF/A, with its fonts embedded. What Typst's fonts lack is taken from this computer's."""
    import typst

    inputs = {"pages": json.dumps(svg_pages(work))}
    bind: Callable[..., Any] = partial(
        typst.compile, _BINDING, sys_inputs=inputs, timestamp=int(time.time())
    )
    try:
        return bind(pdf_standards="a-2b")
    except typst.TypstError as error:  # The standard allows no missing glyph.
        if not (lacking := re.search(r'the text `"(.+?)"`', error.message)):
            raise
        warn(
            f"No font on this computer has {lacking[1]!r}, so the PDF shows a box for it. "
            "Install a font for that script, such as one of the Noto fonts, and save it again."
        )
        return bind()


def _suit_verovio(score: Element) -> None:
    """It prints hidden degrees, runs pedal lines together, and shrinks a small note's words."""
    for harmony in score.iter("harmony"):
        if (chord := read_harmony(harmony)) and chord.typed:
            quality = re.sub(r"b(?=\d)", "♭", chord.typed[1]).replace("#", "♯")
            next(harmony.iter("kind")).set("text", quality)
        harmony[:] = (child for child in harmony if child.tag != "degree")
    for lift in score.iterfind(".//pedal[@type='stop']/../.."):
        offset = number(lift.findtext("offset")) - QUARTER // 4
        lift[:] = (child for child in lift if child.tag != "offset")
        add(lift, "offset", round(offset))
    for value in score.iterfind(".//type[@size]"):
        del value.attrib["size"]


def _condensed(mei: str) -> str:
    """A staff is left out where it has no notes, so the lead's silent bars get an unseen one."""
    silent = r'(?s)<staff \S+ n="1">(?:(?!<note).)*?(?=</staff>)'
    unseen = '<layer n="9"><note visible="false" grace="acc" dur="1" loc="4"/></layer>'
    mei = re.sub(silent, rf"\g<0>{unseen}", mei)
    return mei.replace("<scoreDef ", '<scoreDef optimize="true" ', 1)


def _portable(page: str) -> str:
    """The page as any reader of SVG draws it alike."""
    svg = fromstring(page)
    for element in svg.iter():
        element.tag = element.tag.removeprefix(_SVG)
        element[:] = (x for x in element if not _UNDRAWN.search(x.get("class", "")))
    for text in svg.iter("text"):
        for span in text.iter():
            span.tail, span.text = None, None if len(span) else span.text
            if span.attrib.pop("font-family", None):
                span.text = (span.text or "").translate(_SIGNS)
                span.attrib |= {"font-size": "400px", "font-weight": "normal"}
    for heading in svg.iterfind(".//text/tspan[@x]/.."):
        heading.attrib |= {x: y for x, y in heading[0].items() if x in ("x", "y", "text-anchor")}
        for span in heading.iterfind(".//tspan[@font-size]"):
            shrink = min(_WIDEST_TITLE / len(span.text or " "), 1)
            span.set("font-size", f"{shrink * float(span.attrib['font-size'][:-2]):.0f}px")
    for drawing in svg.iterfind("svg"):
        drawing.set("font-family", _FONTS)
    svg.set("xmlns", _SVG.strip("{}"))
    return tostring(svg, encoding="unicode")
