"""How long four steered takes need to appear in the studio."""

import os
import statistics
import tempfile
import time

from browsing import Server, chromium, visiting

REQUESTS = (
    ("soft", "block chords"),
    ("higher", "more notes"),
    ("loud", "lower", "in key"),
    ("melody only", "few onsets"),
    ("dynamic contrast", "double notes", "new pitches"),
)


def seconds_to_appear(page, features, seed):
    """From the click to the cards, and how long a take's new notes last."""
    page.get_by_label("Seed").fill(str(seed))
    for name in features:
        page.get_by_role("button", name=name, exact=True).click()
    start = time.perf_counter()
    page.locator("#ask").click()
    page.locator(".take").nth(4).wait_for()
    waited = time.perf_counter() - start
    work = page.request.get(page.url.replace("#", "api/works/")).json()
    section = work["takes"][0]["sections"][-1]
    return waited, section["end"] - section["start"], page.locator(".missed").count()


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Server("studio", "--no-browser", "--folder", folder) as server,
        chromium() as browser,
    ):

        def measure(example, features, seed):
            with visiting(browser, server.url) as page:
                page.get_by_role("button", name=example).click()
                return seconds_to_appear(page, features, seed)

        measure("Nocturne", REQUESTS[0], seed=99)  # loads the model
        for example in "Nocturne", "Pop piano":
            rows = [measure(example, features, seed) for seed, features in enumerate(REQUESTS)]
            waits, lengths, misses = zip(*rows, strict=True)
            print(
                f"{example}: median {statistics.median(waits):.1f} s, slowest {max(waits):.1f} s,"
                f" to play {lengths[0]:.1f} s, misses {sum(misses)}, load {os.getloadavg()[0]:.1f}"
            )


if __name__ == "__main__":
    main()
