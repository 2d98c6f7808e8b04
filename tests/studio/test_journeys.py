"""The studio in Chromium and Firefox, with the models that ship and a small lyrics model."""

import os
import re
import socket
from functools import partial
from itertools import groupby
from pathlib import Path

import httpx2
import numpy as np
import pytest
import soundfile
from browsing import PROGRAMS, Server, launched, visiting
from playwright.sync_api import expect
from sample_backings import BAND
from sample_song import sample_song
from studio.driving import BAR, duet, midi

import descant
from descant.files import EXAMPLES
from descant.music.editing import splice
from descant.song.reading.recover import recover

LYRICS_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHORDS = "Tempo: 120\nVerse: | C | Am | F | G |\nChorus: | F | G | C | C |"
WORDS = "[Verse]\nThe ferry leaves at nine\nI watch it from the shore\n\n[Chorus]\nCome home\n..."
MARKUP = "<img src=x onerror=alert(1)>"
IS_SETTLED = """() => document.querySelector(".notice.error") ||
    document.querySelector("#saved")?.textContent == "Saved" &&
    !document.querySelector("[aria-busy=true]")"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    with Server(
        "studio", "--no-browser", "--folder", folder, "--lyrics-model", LYRICS_MODEL
    ) as one:
        yield one


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request):
    with launched(request.param) as one:
        yield one


@pytest.fixture
def long(browser):
    if browser.browser_type.name != "chromium" and not os.environ.get("ALL_BROWSERS"):
        pytest.skip("Set ALL_BROWSERS=1 to take the long journeys in this browser too.")


@pytest.fixture
def page(browser, server):
    with visiting(browser, server.url) as one:
        one.locator("main > *").first.wait_for()  # After a change of port, it calls at the old one.
        yield one


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def edit(page, act, undo):
    """Do something, and wait until Undo has its name."""
    act()
    page.wait_for_function(IS_SETTLED)
    expect(page.locator(f"#undo[title='Undo {undo}'], .notice.error")).to_be_visible()
    assert page.locator(".notice.error").all_inner_texts() == []


def download(page, label):
    button(page, "Download").click()
    with page.expect_download() as started:
        page.locator("#formats button", has_text=label).first.click()
    return started.value


def onsets(score):
    notes = score.played()
    return list(zip(notes.start.round(3).tolist(), notes.pitch.tolist(), strict=True))


def test_a_piano_piece_grows_take_by_take(page):
    page.locator(".piano input[type=file]").set_input_files(EXAMPLES / "pop-prime.mid")
    page.get_by_role("slider", name="Prime ends").press("ArrowLeft")
    expect(page.locator(".slider span")).to_have_text("after bar 7")
    page.get_by_label("Length").select_option("2 bars")
    page.get_by_label("Seed").fill("1")
    button(page, "soft").click()
    expect(button(page, "loud")).to_be_disabled()
    button(page, "loud").hover()
    expect(page.locator(".hint")).to_contain_text("no velocity is both above and below 60")
    button(page, "melody only").click()
    button(page, "melody only").click()
    expect(button(page, "not melody only")).to_have_attribute("aria-pressed", "true")

    edit(page, button(page, "Get 4 takes").click, "new takes")
    expect(button(page, "Keep take 1")).to_have_attribute("title", "Keep (K)")
    expect(page.locator(".take .met")).to_have_text(["soft", "not melody only"] * 4)
    page.keyboard.press("2")
    expect(page.locator("#play")).to_have_attribute("data-state", "playing")
    playhead = page.locator(".playhead")
    expect(playhead).not_to_have_attribute("style", playhead.get_attribute("style"))
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_attribute("data-state", "paused")
    edit(page, lambda: page.keyboard.press("k"), "keeping take 2")
    expect(page.locator("#ask")).to_be_focused()
    first = descant.read(download(page, "MIDI").path())
    added = first.parts[-1].notes
    assert set(first.grid.bar_at(added.start)) <= {7, 8}
    assert added.velocity.max() < 60

    edit(page, button(page, "Get 4 takes").click, "new takes")
    edit(page, button(page, "Keep take 1").click, "keeping take 1")
    grown = descant.read(download(page, "MIDI").path())
    assert onsets(grown)[: len(onsets(first))] == onsets(first)

    button(page, "Redo A").click()
    page.locator("#takes").select_option("1")
    page.get_by_label("Seed").fill("2")
    edit(page, button(page, "Get 1 new take of A").click, "new takes of A")
    edit(page, button(page, "Keep take 1").click, "keeping take 1")
    redone, later = descant.read(download(page, "MIDI").path()), onsets(grown)[len(onsets(first)) :]
    assert onsets(redone) != onsets(grown)
    assert onsets(redone)[-len(later) :] == later

    edit(page, lambda: page.keyboard.press("Control+z"), "new takes of A")
    assert onsets(descant.read(download(page, "MIDI").path())) == onsets(grown)
    edit(page, lambda: page.keyboard.press("Control+z"), "keeping take 1")
    assert onsets(descant.read(download(page, "MIDI").path())) == onsets(grown)
    button(page, "Write a song on this").click()
    expect(page.get_by_label("Chords in bar 9")).to_be_visible()


@pytest.mark.usefixtures("long")
def test_a_song_is_written_sung_and_reworked(page):
    page.get_by_label("Words or chords").fill(CHORDS)
    button(page, "Start the song").click()
    expect(page.get_by_label("Chords in bar 2")).to_have_value("Am")
    expect(page.locator("#key option:checked")).to_have_text("C major, as heard")
    page.get_by_label("Chords in bar 2").fill("X7")
    page.keyboard.press("Tab")
    expect(page.get_by_role("alert")).to_contain_text("'X7' is not a chord")
    page.get_by_label("Chords in bar 2").fill("E7")
    edit(page, lambda: page.keyboard.press("Tab"), "the correction")
    expect(page.get_by_label("Chords in bar 3")).to_be_focused()

    button(page, "My words").click()
    page.get_by_label("Words").fill(WORDS)
    page.get_by_label("Steer").select_option("chorus")
    button(page, "higher").click()
    expect(button(page, "lower")).to_be_disabled()
    edit(page, button(page, "Write the song").click, "writing the song")
    lines = page.locator(".line")
    expect(lines).to_have_text([*WORDS.splitlines()[1:3], "Come home", re.compile(r"\w")])
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_attribute("data-state", "playing")
    expect(page.locator(".sung").first).to_have_text("The")
    page.keyboard.press("Space")
    before = recover(descant.read(download(page, "MIDI").path()))
    band = before.backing.played()
    assert 8 in band.pitch[(band.start >= 2) & (band.start < 4)] % 12  # E7's G sharp

    lines.nth(1).click()
    page.get_by_label("Words", exact=True).fill("I see it from the <door")
    edit(page, lambda: page.keyboard.press("Enter"), "reworking line 2")
    expect(lines.nth(1)).to_have_text("I see it from the <door")
    expect(lines.nth(1).locator(".sung").first).to_have_text("I")  # It plays unasked.
    lines.nth(2).click()
    page.get_by_label("Topic for new words").fill("the sea at night")
    edit(page, button(page, "New words").click, "reworking line 3")
    expect(lines.nth(2)).not_to_have_text("Come home")
    button(page, "Chorus 1").click()
    button(page, "Tune").click()
    edit(page, button(page, "New tune").click, "reworking chorus 1")
    button(page, "Voices").click()
    edit(page, button(page, "Male").click, "the change of voice")
    after = recover(descant.read(download(page, "MIDI").path()))
    assert after.voice == "male"
    assert [(n.start, n.pitch % 12) for n in after.lines[0].notes] == [
        (n.start, n.pitch % 12) for n in before.lines[0].notes
    ]

    page.get_by_label("Balance").fill("6")
    sung = download(page, "FLAC")
    assert sung.suggested_filename == "Untitled.flac"
    assert soundfile.info(sung.path()).duration > after.backing.seconds


def test_what_is_typed_while_the_server_is_dead_is_saved_when_it_is_back_on_another_port(
    page, server
):
    page.get_by_role("button", name="Harbour Lights").click()
    button(page, "My words").click()
    expect(page.locator("#saved")).to_have_text("Saved")
    server.kill()
    try:
        page.get_by_label("Words").fill("The last ferry")
        page.get_by_label("Title").fill("Typed in the dark")
        page.get_by_label("Kind of section 3").select_option("bridge")
        page.locator("#bar-2").fill("A7")
        expect(page.get_by_role("alert")).to_contain_text("kept in this browser")
        expect(page.locator("#saved")).to_have_text("In this browser")
        page.goto("about:blank")
    finally:
        with socket.create_server(("127.0.0.1", 0)) as free:
            server.port = str(free.getsockname()[1])
        server.start()
    page.goto(server.url)
    page.get_by_role("link", name="Typed in the dark").first.click()
    expect(page.locator("#saved")).to_have_text("Saved")
    with visiting(page.context.browser, page.url) as elsewhere:
        expect(elsewhere.get_by_label("Words")).to_have_value("The last ferry")
        expect(elsewhere.get_by_label("Kind of section 3")).to_have_value("bridge")
        expect(elsewhere.locator("#bar-2")).to_have_value("A7")


@pytest.mark.usefixtures("long")
def test_chords_typed_during_a_job_outlive_a_reload_and_the_song_comes_too(page):
    page.get_by_role("button", name="Nocturne").click()  # Its takes hold up the song.
    page.get_by_label("Length").select_option("120 seconds")
    button(page, "Get 4 takes").click()
    expect(page.locator(".job")).to_be_visible()
    piece = page.url
    page.get_by_title("All your work").click()
    page.get_by_role("button", name="Harbour Lights").click()
    button(page, "My words").click()
    page.get_by_label("Words").fill("Come home to me")
    page.get_by_label("Chords in bar 1", exact=True).fill("Dm")
    button(page, "Write the song").click(delay=300)  # the first click after typing a chord
    expect(page.locator(".job")).to_contain_text("after another job")
    song, bars = page.url, {2: "N.C.", 4: "%", 5: "A7"}
    for bar, symbols in bars.items():
        page.get_by_label(f"Chords in bar {bar}", exact=True).fill(symbols)
    page.reload()
    expect(page.get_by_label("Chords in bar 5", exact=True)).to_have_value("A7")
    page.evaluate("url => location = url", piece)
    button(page, "Cancel").click()
    page.evaluate("url => location = url", song)
    expect(page.locator(".line").first).to_have_text("Come home to me")
    button(page, "Backing").click()
    expect(page.locator(".corrected")).to_have_count(4)
    expect(page.locator(".notice.error")).to_have_count(0)


def test_a_second_tab_only_looks_until_it_is_typed_in(page, server):
    def shelf():
        return httpx2.get(f"{server.url}api/works").json()

    before = len(shelf())
    open_sample_song(page)
    page.locator(".line").first.click()
    saved = shelf()
    other = page.context.new_page()
    other.goto(page.url)
    other.locator(".line").last.click()
    button(other, "Backing").click()
    other.get_by_label("Steer").select_option("chorus")
    assert shelf() == saved and len(saved) == before + 1
    other.get_by_label("Topic").fill("the sea")
    page.bring_to_front()
    page.get_by_label("Words", exact=True).fill("A draft")
    page.locator(".line").last.click()
    page.get_by_label("Words", exact=True).fill("Another")
    page.get_by_label("Title").fill("Ours")
    page.reload()
    page.locator(".line").first.click()
    expect(page.get_by_label("Words", exact=True)).to_have_value("A draft")
    button(page, "Backing").click()
    expect(page.get_by_label("Topic")).to_have_value("the sea")
    other.bring_to_front()
    expect(other.get_by_label("Title")).to_have_value("Ours")
    for tab in page, other:
        expect(tab.locator(".notice.error")).to_have_count(0)


def open_sample_song(page):
    sung = {"name": "sung.mid", "mimeType": "audio/midi", "buffer": midi(sample_song())}
    page.route("**/sound?*", lambda _: None)  # Nothing here is played.
    page.locator(".song input[type=file]").set_input_files(sung)


@pytest.mark.usefixtures("long")
def test_retyped_words_outlive_an_older_draft_and_a_new_song(page):
    open_sample_song(page)
    lines, box = page.locator(".line"), page.get_by_label("Words", exact=True)
    page.set_viewport_size({"width": 390, "height": 700})
    button(page, "Verse 1").click()
    expect(box).to_be_in_viewport(ratio=1)
    box.fill(box.input_value().replace("fading", "shining"))
    lines.nth(1).click()
    box.fill("Siobhan, hurry home")
    edit(page, lambda: box.press("Enter"), "reworking line 2")
    button(page, "Verse 1").click()
    verse = ["The harbour lights are shining", "Siobhan, hurry home"]
    expect(box).to_have_value("\n".join(verse))
    edit(page, button(page, "Sing these words").click, "reworking verse 1")
    button(page, "Backing").click()
    page.locator("#bar-2").fill("Em")
    edit(page, button(page, "Write a new song").click, "writing the song")
    expect(lines).to_have_text([*verse, *["No, carry me over"] * 2])


@pytest.mark.usefixtures("long")
def test_a_refused_correction_is_what_undo_takes_back_and_goes_through_once_it_can(page):
    page.get_by_label("Words or chords").fill(CHORDS)
    button(page, "Start the song").click()
    edit(page, button(page, "Piano").click, "the correction")
    page.locator("#bar-2").fill("X7")
    page.locator("#undo").click()
    expect(page.locator("#bar-2")).to_have_value("Am")
    expect(button(page, "Piano")).to_have_attribute("aria-pressed", "false")
    button(page, "Bass").click()
    expect(page.get_by_role("alert")).to_contain_text("Every part is muted")
    button(page, "Piano").click()
    expect(page.locator("#saved")).to_have_text("Saved")
    expect(button(page, "Bass")).to_have_attribute("aria-pressed", "false")


def test_a_typed_tempo_is_played_and_undone(page):
    page.get_by_label("Words or chords").fill(CHORDS)
    button(page, "Start the song").click()
    page.locator("#tempo").press("ControlOrMeta+a")  # Firefox's driver can't fill a number.
    page.keyboard.type("60")
    edit(page, lambda: page.keyboard.press("Enter"), "the change of tempo")
    assert descant.read(download(page, "MIDI").path()).tempo.tempos[0].bpm == pytest.approx(60)
    page.locator("#undo").click()
    expect(page.locator("#tempo")).to_have_value("120")


@pytest.mark.usefixtures("long")
def test_a_download_waits_for_what_was_just_typed(page):
    page.get_by_label("Words or chords").fill(CHORDS)
    button(page, "Start the song").click()
    held = []
    page.route("**/edits?*", lambda route: held.append(route), times=1)
    page.get_by_label("Title").fill("Just now")
    page.locator("#bar-1").fill("E7")
    button(page, "Download").click()
    with page.expect_download() as started:
        page.locator("#formats button", has_text="MIDI").click()
        held[0].continue_()
    saved = descant.read(started.value.path())
    assert (saved.title, saved.chords[0].chord.root) == ("Just now", 4)


def test_a_double_click_makes_one_work_and_all_is_in_reach_on_a_phone(page, server):
    before = len(httpx2.get(f"{server.url}api/works").json())
    page.get_by_role("button", name="Pop piano").dblclick()
    page.get_by_label("Seed").fill("soon")
    button(page, "Get 4 takes").click()
    expect(page.get_by_role("alert")).to_contain_text("The seed must be a whole number.")
    expect(page.get_by_label("Seed")).to_have_class("at-fault")
    assert len(httpx2.get(f"{server.url}api/works").json()) == before + 1
    for width in 768, 360:
        page.set_viewport_size({"width": width, "height": 700})
        boxes = [page.locator(x).bounding_box() for x in ("#undo", "[popovertarget]", ".notice")]
        assert all(0 <= box["x"] <= width - box["width"] for box in boxes)
        assert boxes[0]["y"] + boxes[0]["height"] + 108 < boxes[2]["y"]  # and any remarks
        assert page.locator("main").evaluate("main => main.scrollWidth") <= width


@pytest.mark.usefixtures("long")
def test_a_long_job_outlives_a_cut_network_and_a_reload_and_can_be_cancelled(page):
    page.get_by_role("button", name="Nocturne").click()
    page.get_by_label("Length").select_option("120 seconds")
    page.locator("#takes").select_option("8")
    button(page, "Get 8 takes").click()
    expect(page.locator(".job progress[value]")).to_be_attached()
    page.route("**/api/**", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("descant isn't answering")
    page.unroute("**/api/**")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator(".job progress")).to_be_attached()
    page.reload()
    button(page, "Cancel").click()
    expect(button(page, "Get 8 takes")).to_be_enabled()
    expect(page.locator(".take, .notice")).to_have_count(0)
    expect(page.locator("#undo")).to_be_disabled()


def test_works_are_copied_renamed_and_found_and_their_names_stay_text(page):
    name = page.context.browser.browser_type.name  # The browsers may share a studio.
    title = f"{MARKUP} {name}"

    def drop(data):
        carried = page.evaluate_handle(
            """([name, bytes]) => {
                const carried = new DataTransfer();
                carried.items.add(new File([new Uint8Array(bytes)], name));
                return carried;
            }""",
            [f"{title}.mid", list(data)],
        )
        page.locator(".piano .drop").dispatch_event("drop", {"dataTransfer": carried})

    drop(b"not music")
    expect(page.get_by_role("alert")).to_contain_text(f"Can't read {title}.mid. It isn't a MIDI")
    drop((EXAMPLES / "prime.mid").read_bytes())
    expect(page.get_by_label("Title")).to_have_value(title)
    page.get_by_title("All your work").click()
    expect(page.locator(".shelf b").first).to_have_text(title)
    assert page.locator("main img").count() == 0
    button(page, "Duplicate").first.click()
    expect(page.locator(".shelf b").first).to_have_text(f"{title} copy")
    button(page, "Rename").first.click()
    page.keyboard.type(f"Étude {name}\n")
    page.get_by_label("Search your work").fill(f"etude {name}")
    expect(page.locator(".shelf b")).to_have_text([f"Étude {name}"])
    page.reload()
    page.get_by_label("Search your work").fill(f"onerror {name}")
    expect(page.locator(".shelf b")).to_have_text([title])
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete").first.click()
    expect(page.get_by_text(title)).to_have_count(0)


def test_a_brief_is_copied_and_its_answer_is_checked_kept_and_sung(page, long):
    page.get_by_label("Words or chords").fill(CHORDS)
    button(page, "Start the song").click()
    expect(page.locator(".lyricist")).to_contain_text(f"{LYRICS_MODEL} on this machine")
    button(page, "An assistant").click()
    page.get_by_label("Hook").fill("Come Home")
    page.get_by_label("Form").fill("verse, chorus")
    page.evaluate(
        "() => { navigator.clipboard.writeText = async (text) => (window.copied = text) }"
    )
    button(page, "Copy the brief").click()
    expect(page.locator("#copy-brief")).to_contain_text("Copied")
    assert "Title: Come Home" in page.evaluate("copied")
    lines = [
        "The ferry leaves at nine tonight",
        "I watch it from the shore",
        "Come home to me",
        "And stay",
    ]
    answer = "Here is your song:\n\n[Verse]\n1. {}\n2. {}\n\n[Chorus]\n3. {}\n4. {}".format(*lines)
    page.get_by_label("Paste the answer").fill(answer)
    page.reload()
    expect(page.get_by_label("Paste the answer")).to_have_value(answer)
    expect(page.locator("#report")).to_contain_text('Line 4 ("And stay") has 2 syllables')
    edit(page, button(page, "Write the song").click, "writing the song")
    expect(page.locator(".line")).to_have_text(lines)


@pytest.fixture
def desk(browser, server, long):
    """A page on a touch screen, with a MIDI keyboard, an instrument and a microphone."""
    if browser.browser_type.name != "chromium":
        pytest.skip("Only Chromium can be given touches.")
    with visiting(browser, server.url, Path(__file__).with_name("devices.js"), has_touch=True) as x:
        yield x


def stored(page, name):
    """The server's picture of the piece, the backing or the song, once it has every edit."""
    page.wait_for_function(IS_SETTLED)
    assert page.locator(".notice.error").all_inner_texts() == []
    return httpx2.get(page.url.replace("#", "api/works/"), timeout=90).json()[name]


def drop_music(page, kind, music):
    file = {"name": "mine.mid", "mimeType": "audio/midi", "buffer": midi(music)}
    page.locator(f".{kind} input[type=file]").set_input_files(file)
    expect(page.locator(".roll canvas")).to_be_visible()


def on_roll(page, picture, tick, pitch=None):
    """Where a tick and a pitch are, on a roll that shows all of a piece. No pitch is the ruler."""
    box, pitches = page.locator(".roll canvas").bounding_box(), [x[2] for x in picture["notes"]]
    seconds = duet().tempo.seconds(tick)
    x = box["x"] + 44 + (box["width"] - 44) * seconds / (1.02 * picture["seconds"])
    row = (box["height"] - 50) / (max(pitches) - min(pitches) + 5)
    return x, box["y"] + (42 if pitch is None else 50 + row * (max(pitches) + 2.5 - pitch))


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def test_a_piece_is_edited_filled_looped_and_printed(desk):
    page, flute = desk, 17
    drop_music(page, "piano", duet())
    piece = stored(page, "piece")
    at, bar = partial(on_roll, page, piece), [480 + BAR * x for x in range(-2, 9)]  # from 1

    def changes():
        old, new = ({tuple(x) for x in own["notes"]} for own in (piece, stored(page, "piece")))
        return sorted(old - new), sorted(new - old)

    # By mouse, past the change of tempo: move a note, stretch it, and add one.
    drag(page, at(bar[7] + 300, 91), at(bar[7] + 300 + 245, 85))
    drag(page, at(bar[7] + 240 + 940, 85), at(bar[7] + 240 + 460, 85))
    page.get_by_label("Part to edit").select_option(label="Flute")
    page.mouse.dblclick(*at(bar[3] + 500, 81))
    old = bar[7], bar[7] + 960, 91, 80, flute
    new = [(bar[3] + 480, bar[3] + 960, 81, 80, flute), (bar[7] + 240, bar[7] + 720, 85, 80, flute)]
    assert changes() == ([old], new)
    # By keyboard.
    press(page, "ArrowUp Shift+ArrowRight ] s Escape")
    halves = [(bar[3] + a, bar[3] + b, 82, 88, flute) for a, b in ((480, 840), (840, 1080))]
    assert changes() == ([old], [*halves, new[1]])
    drag(page, at(bar[3] + 100, 84), at(bar[4], 79))
    expect(page.locator("#selected")).to_have_text("2 notes")
    press(page, "j Delete")
    assert changes() == ([old], new[1:])
    # By touch: a tap selects a note, which a finger can then drag.
    page.touchscreen.tap(*at(bar[7] + 400, 85))
    expect(page.locator("#selected")).to_have_text("C♯6")
    touch = page.context.new_cdp_session(page)
    for kind, pitch in ("touchStart", 85), ("touchMove", 82), ("touchMove", 80), ("touchEnd", 0):
        points = [dict(zip("xy", at(bar[7] + 400, pitch), strict=True))] if pitch else []
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    button(page, "Lower (↓)").click()
    assert changes()[1] == [(*new[1][:2], 79, 80, flute)]
    press(page, "Control+z")
    expect(page.locator("#redo")).to_be_enabled()
    assert changes()[1] == [(*new[1][:2], 80, 80, flute)]

    # Bar 4 is locked, 3 to 5 are filled, and only bar 5 of a take is kept.
    piece = stored(page, "piece")
    page.get_by_label("Part to edit").select_option(label="Piano")
    page.mouse.dblclick(*at(bar[4] + 900))
    edit(page, button(page, "Lock").click, "locking")
    drag(page, at(bar[3] + 900), at(bar[5] + 900))
    page.locator("#takes").select_option("2")
    edit(page, button(page, "Get 2 takes").click, "new takes")
    page.mouse.dblclick(*at(bar[5] + 900))
    edit(page, button(page, "Keep these bars").click, "keeping part of take 1")
    gone, come = changes()
    assert come and all(bar[5] <= x[0] < bar[6] and x[4] != flute for x in gone + come)

    # Bars 7 and 8 are varied under their tune.
    piece = stored(page, "piece")
    page.get_by_label("Part to edit").select_option(label="All parts")
    drag(page, at(bar[7] + 900), at(bar[8] + 900))
    button(page, "Vary").click()
    edit(page, button(page, "Get 2 takes").click, "new takes")
    edit(page, button(page, "Keep take 2").click, "keeping take 2")
    gone, come = changes()
    assert come and all(x[0] >= bar[7] for x in gone + come)
    assert not any(x[2] > 84 for x in gone)

    # Bar 2 comes back at the end, and is undone.
    piece = stored(page, "piece")
    page.mouse.dblclick(*at(bar[2] + 900))
    button(page, "Bring back").click()
    edit(page, button(page, "Get 1 take").click, "new takes")
    edit(page, button(page, "Keep take 1").click, "keeping take 1")
    assert [x[2] for x in changes()[1] if x[2] > 84] == [88, 89]
    press(page, "Control+z")
    edit(page, button(page, "Discard all").click, "discarding the takes")
    press(page, "0")

    # A loop of bar 2, through the instrument: its flute comes round, and nothing is left down.
    page.mouse.dblclick(*at(bar[2] + 900))
    button(page, "Play through a MIDI instrument").click()
    expect(page.get_by_label("Play through", exact=True)).to_have_value("synth")
    press(page, "l Space")
    page.wait_for_function("() => sent.filter(([status]) => status == 0x91).length >= 4")
    press(page, "Space")
    sent = page.evaluate("sent")
    assert [x[1] for x in sent if x[0] == 0x91][:4] == [88, 89, 88, 89] and [0xC1, 73] in sent
    assert not any({(x[0] & 15, x[1]): x[0] >> 4 == 9 for x in sent if x[0] < 0xA0}.values())

    page.get_by_label("Title").fill(MARKUP)
    button(page, "Score").click()
    first = page.get_by_alt_text("Page 1")
    expect(first).to_have_attribute("src", re.compile("onerror"))
    page.evaluate("() => { window.print = () => (window.hasPrinted = true) }")
    button(page, "Print").click()
    page.wait_for_function("() => window.hasPrinted")
    svg = httpx2.get(first.evaluate("image => image.src"), timeout=90).text
    assert "<img" not in svg and "<script" not in svg
    assert page.pdf().count(b"/Type /Page\n") == page.locator(".pages img").count()


def test_a_song_from_words_alone_is_edited_suggested_for_and_harmonized(desk):
    page = desk
    page.get_by_label("Words or chords").fill(WORDS.removesuffix("...") + "Come home to me")
    button(page, "Start the song").click()
    edit(page, lambda: page.get_by_label("Band").select_option("folk"), "the change of band")
    edit(page, button(page, "Write the song").click, "writing the song")
    lines, box = page.locator(".line"), page.get_by_label("Words", exact=True)
    lines.nth(1).click()
    expect(page.locator("#syllables")).to_have_text("6 of 6 syllables")
    box.fill("Remember it")
    expect(page.locator("#scansion b")).to_contain_text(["mem"])
    expect(page.locator("#syllables")).to_contain_text("It has 4 syllables")
    button(page, "Revert").click()

    page.get_by_label("Direction").fill("angrier")
    button(page, "Suggest ten lines").click()
    suggested = page.locator("#suggestions .words").first.inner_text()
    button(page, "Play suggestion 1").click()
    expect(lines.nth(1)).to_have_text(suggested)
    expect(page.locator("#play")).to_have_attribute("data-state", "playing")
    assert "from the shore" in stored(page, "song")["sheet"]
    edit(page, button(page, "Use suggestion 1").click, "reworking line 2")
    button(page, "Takes 1").click()
    edit(page, button(page, "Use take 1").click, "keeping part of take 1")
    expect(lines.nth(1)).to_have_text("I watch it from the shore")

    before = stored(page, "song")["sung"]
    page.locator(".roll canvas").focus()
    press(page, "Home . Delete")
    expect(page.locator(".refusal")).to_contain_text("“The” needs a note")
    press(page, "s Escape . . ArrowUp")
    head, slurred = stored(page, "song")["sung"][:2]
    assert (slurred[0], slurred[2], slurred[5]) == (head[1], head[2] + 1, True)
    press(page, "j")
    assert stored(page, "song")["sung"] == before
    press(page, "ArrowDown Escape")
    lines.first.click()
    edit(page, button(page, "Lock").click, "locking")
    button(page, "Verse 1").click()
    button(page, "Tune").click()
    edit(page, button(page, "New tune").click, "reworking verse 1")
    assert stored(page, "song")["sung"][0][:3] == [*before[0][:2], before[0][2] - 1]
    button(page, "Voices").click()
    edit(page, button(page, "Sing above").click, "the harmony")
    expect(page.get_by_label("Part to edit")).to_contain_text("Harmony above")

    before = stored(page, "song")
    button(page, "Tune").click()
    chord = page.locator(".panel .bars input").first
    chord.fill("F#m7")
    edit(page, lambda: chord.press("Enter"), "the change of chords")
    after = stored(page, "song")
    assert "F#m7" in [x["name"] for x in after["chords"]] and after["notes"] != before["notes"]
    assert after["sections"] == before["sections"]

    button(page, "Chorus 1").click()
    button(page, "Words").click()
    page.get_by_label("Hook").fill("Harbour")
    page.get_by_label("Tone").fill("wry")
    page.get_by_label("Rhyme").select_option("none")
    with page.expect_request(lambda x: '"revise"' in (x.post_data or "")) as asked:
        button(page, "New words").click()
    expect(page.locator(".line i").first).to_be_visible()  # as it is written
    song = stored(page, "song")
    assert (song["title"], song["tone"]) == ("Harbour", "wry")
    assert "harbour" in song["sheet"].lower() and asked.value.post_data_json["rhyme"] == "none"


TUNE = [60, 62, 64, 65, 67, 65, 64, 62, 60]


def record(page, way, perform, clicks=True):
    page.get_by_title("All your work").click()
    button(page, way).click()
    if not clicks:
        button(page, "Click").click()
    page.evaluate("tune => { window.tune = tune }", TUNE)
    button(page, "Record").click()
    expect(button(page, "Stop")).to_be_visible()
    perform()
    button(page, "Stop").click()
    button(page, "Use it").click()
    expect(page.locator(".roll canvas")).to_be_visible()


def test_a_tune_is_played_in_to_a_click_and_a_prime_without_one(desk):
    page = desk

    def play(starts, zero):
        page.wait_for_function(f"() => isListening() && {zero}")
        notes = [[start, 0.5, pitch] for start, pitch in zip(starts, TUNE, strict=True)]
        page.evaluate(f"notes => play(notes, {zero})", notes)

    beats = [0.6 * beat for beat in range(3, 12)]  # with a pickup in the count-in
    record(page, "Play a tune in", lambda: play(beats, "window.clicks[0]"))
    played = [(round(x[0] / 240), x[2]) for x in stored(page, "backing")["notes"]]
    assert played == [*zip(range(12, 48, 4), TUNE, strict=True)]
    button(page, "My words").click()
    page.get_by_label("Words").fill("Down to the harbour we go tonight")
    edit(page, button(page, "Write the song").click, "writing the song")
    song = stored(page, "song")
    assert [x[2] for x in song["sung"]] == TUNE and song["notes"]

    freely = [0, 0.71, 1.33, 2.1, 3.05, 3.6, 4.37, 5.2, 6.11]
    record(page, "Play it in", lambda: play(freely, "1000"), clicks=False)
    assert descant.read(download(page, "MIDI").path()).played().start.round(2).tolist() == freely


def test_a_hummed_tune_is_barred_anew_and_accompanied(desk):
    page = desk
    record(page, "Hum it", lambda: page.wait_for_function("() => window.hasHummed"))
    assert [pitch for pitch, _ in groupby(x[2] for x in stored(page, "piece")["notes"])] == TUNE
    button(page, "Listen again").click()
    page.get_by_label("Tempo").fill("100")
    page.get_by_label("Time").select_option("3/4")
    edit(page, button(page, "Listen").click, "listening again")
    assert np.diff(stored(page, "piece")["bars"]) == pytest.approx(1.8)
    button(page, "Accompany").click()
    page.locator("#takes").select_option("1")
    edit(page, button(page, "Get 1 take").click, "new takes")
    edit(page, button(page, "Keep take 1").click, "keeping take 1")
    expect(page.get_by_label("Part to edit")).to_contain_text("Accompaniment")
    button(page, "Develop").click()
    page.get_by_label("Length").select_option("1 min")
    edit(page, button(page, "Get 1 take").click, "new takes")
    (take,) = stored(page, "takes")
    assert 45 < take["seconds"] < 80 and "return" in [x["name"] for x in take["sections"]]


def test_a_song_is_sung_over_a_recording_whose_bars_are_corrected(desk, tmp_path):
    page = desk
    splice(BAND, [range(4, 16)]).save(beat := tmp_path / "beat.mp3")
    page.locator(".song input[type=file]").set_input_files(beat)
    beats = stored(page, "backing")["beats"]
    button(page, "Listen again").click()
    page.get_by_label("A bar starts at second").fill(f"{beats[9]:.2f}")
    edit(page, button(page, "Listen").click, "listening again")
    assert abs(np.array(stored(page, "backing")["bars"]) - beats[9]).min() < 0.05
    button(page, "My words").click()
    page.get_by_label("Words").fill("Come home to me")
    edit(page, button(page, "Write the song").click, "writing the song")
    song = stored(page, "song")
    assert not song["notes"] and len(song["waveform"]["peaks"]) > 20 * song["waveform"]["rate"]
    button(page, "Hum").click()
    press(page, "c Space")
    page.wait_for_function("() => clicks.length > 1")
    assert np.diff(page.evaluate("clicks"))[0] == pytest.approx(1000 * np.diff(beats)[9], abs=60)
    press(page, "Space")
    assert download(page, "Your recording").path().read_bytes() == beat.read_bytes()
