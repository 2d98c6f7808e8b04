"""descant beside what a user would otherwise run, in one run on one machine."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel

import descant
from benchmarks.timing import python, seconds

EVENTS, VOCABULARY = 100, 388  # the steering paper's chunk, in Music Transformer's events
ACCEPTED = 0.002  # by rejection sampling, for six features
SIX = (
    "soft,block-chords,double-notes,in-key,lower,dynamic-contrast",
    "loud,many-onsets,more-notes,higher,new-pitches,dynamic-contrast",
    "consonant,in-key,double-notes,fewer-notes,higher,dynamic-contrast",
    "extreme-contrast,dynamic-contrast,block-chords,double-notes,lower,new-pitches",
    "sharp-dissonance,few-onsets,fewer-onsets,double-notes,soft,dynamic-contrast",
)


def table(usual, _):
    yield "Work", "descant", "Beside", "Its time", "Ratio"

    def row(work, ours, peer, theirs):
        return work, f"{ours:.2f} s", peer, f"{theirs:.2f} s", f"{theirs / ours:.1f}×"

    prime = descant.read(usual.prime)

    def play(**options):
        descant.continue_piece(prime, notes=25, **options)

    play(seed=0)
    gpt2 = _gpt2_seconds(16)
    for name, search in (("16 takes of 25 notes", True), ("The same, one draw each", False)):
        ours = seconds(lambda seed, search=search: play(takes=16, seed=seed, search=search), 5)
        yield row(name, ours, "GPT-2, 16 × 100 events", gpt2)
    ours = seconds(lambda n: play(steer=SIX[n % len(SIX)], seed=n), 3 * len(SIX))
    yield row("A checked six-feature chunk", ours, "500 draws of that GPT-2", gpt2 / 16 / ACCEPTED)

    out, playing = usual.song.with_name("sung.wav"), descant.read(usual.backing).seconds
    sing = "sing", usual.backing, "--about", "a rainy market", "--seed", 1, "--force", "-o", out
    ours, peak = python("-m", "descant", *sing)
    yield row(f"Lyrics, melody, voice and mix ({peak:.0f} MB)", ours, "Its playing time", playing)

    def fastest(*arguments):
        return min(python(*arguments)[0] for _ in range(3))

    importing = fastest("-c", "import torch")
    quick = {
        "`--help`": ["--help"],
        "`features`": ["features"],
        "`analyze`": ["analyze", usual.backing],
        "MIDI to karaoke": ["render", usual.song, "--force", "-o", out.with_suffix(".kar")],
    }
    for name, arguments in quick.items():
        yield row(name, fastest("-m", "descant", *arguments), "Importing torch", importing)


def _gpt2_seconds(rows):
    config = GPT2Config(
        vocab_size=VOCABULARY, n_embd=512, n_layer=6, n_head=8, bos_token_id=0, eos_token_id=None
    )
    model, prime = GPT2LMHeadModel(config).eval(), torch.randint(VOCABULARY, (1, EVENTS))
    options = {
        "do_sample": True,
        "top_k": 0,
        "max_new_tokens": EVENTS,
        "num_return_sequences": rows,
    }
    return seconds(
        lambda _: model.generate(prime, attention_mask=torch.ones_like(prime), **options), 3
    )
