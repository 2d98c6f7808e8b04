"""What each release stored must open, whole, in every later one.

A release's folder is never changed. To add one: PYTHONPATH=tests python tests/stored/store.py
"""

import json
import shutil
from pathlib import Path

import pytest
from stored.contents import CONTENTS

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/contents.json"))


@pytest.mark.parametrize("kind", CONTENTS)
@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_it_opens_as_it_was(release, kind, tmp_path):
    folder = shutil.copytree(release, tmp_path / "copy")
    expected = json.loads((folder / "contents.json").read_bytes())[kind]
    found = json.loads(json.dumps(CONTENTS[kind](folder)))
    assert found == (pytest.approx(expected, abs=0.01) if kind == "models" else expected)
