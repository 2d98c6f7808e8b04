"""Times every feature through every interface, and beside its peers: python -m benchmarks [PART...]

Run it on an idle machine.
"""

import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks import interfaces, peers
from benchmarks.inputs import Inputs
from descant import DescantWarning
from descant.nn.device import fast_dtype

PARTS = {
    "peers": peers.table,
    "api": interfaces.api,
    "cli": interfaces.command_line,
    "studio": interfaces.studio,
}

warnings.simplefilter("ignore", DescantWarning)
print(f"{torch.get_num_threads()} threads, {fast_dtype(torch.device('cpu'))}")
with TemporaryDirectory() as folder:
    sizes = Inputs.make(Path(folder), times=1), Inputs.make(Path(folder), times=10)
    for part in sys.argv[1:] or PARTS:
        print()
        for number, row in enumerate(PARTS[part](*sizes)):
            print(
                f"| {' | '.join(row)} |" + (f"\n{'|---' * len(row)}|" if not number else ""),
                flush=True,
            )
