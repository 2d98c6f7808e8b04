"""Models from the Hugging Face Hub: fetched once, with progress, and read from the cache after."""

from collections.abc import Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any

from descant.errors import DescantError
from descant.progress import report

# The commits that descant was measured with. It edits the voices' graphs, so a later one may fail.
_REVISIONS = {
    "rhasspy/piper-voices": "787e2bde51f316fdd6727dbe37b765f37c766413",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
}
_ESSENTIAL = (".json", ".onnx", ".safetensors")  # Patterns with other endings may match nothing.


def cached(repository: str, patterns: Sequence[str]) -> Path | None:
    """The folder that `download` would give, if that needs no network."""
    from huggingface_hub import snapshot_download

    snapshot = partial(snapshot_download, repository, allow_patterns=[*patterns])
    for revision in _revisions(repository):
        if _is_listed(repository, revision):
            with suppress(OSError):
                return Path(snapshot(revision=revision, local_files_only=True))
    return None


def download(repository: str, patterns: Sequence[str], what: str) -> Path:
    """The folder that holds the files of `repository` matching `patterns`.

    `what` names them for the user, as in "the female voice". They are of the pinned revision,
    unless the cache already has the main branch's or a mirror serves no other. Once they are all
    cached, the network is left alone.
    """
    from httpx2 import HTTPError
    from huggingface_hub import errors, snapshot_download

    if folder := cached(repository, patterns):
        return folder
    snapshot = partial(snapshot_download, repository, allow_patterns=[*patterns])
    task, cause = f"Downloading {what}", "the Hugging Face Hub didn't deliver it"
    for revision in _revisions(repository):
        try:
            folder = Path(snapshot(revision=revision, tqdm_class=_bar(task)))
        except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
            raise DescantError(
                f"Can't download {what}: the Hugging Face Hub has no open model {repository!r}."
            ) from error
        except (errors.RevisionNotFoundError, errors.LocalEntryNotFoundError):
            continue
        except (OSError, HTTPError, errors.XetDownloadError) as error:
            cause = getattr(error, "strerror", None) or cause
            break
        # With no network, the Hub hands over whatever another program left in the cache.
        usable = all(any(folder.glob(x)) for x in patterns if x.endswith(_ESSENTIAL))
        if usable or _is_listed(repository, revision):
            report(task, 1, 1)
            return folder
    raise DescantError(
        f"Can't download {what} ({repository}): {cause}. "
        "Only its first use needs the network; check the connection and try again."
    )


def _revisions(repository: str) -> list[str]:
    return [_REVISIONS[repository], "main"] if repository in _REVISIONS else ["main"]


def _is_listed(repository: str, revision: str) -> bool:
    """Whether the cache lists the repository's files. If not, any one passes for them all."""
    from huggingface_hub import errors, get_cached_repo_tree

    try:
        return bool(get_cached_repo_tree(repository, revision=revision))
    except (ValueError, errors.CachedRepoTreeNotFoundError):
        return False


def _bar(task: str) -> type:
    """A silent stand-in for the Hub's progress bars, which reports their bytes as `task`."""
    from tqdm import tqdm

    context = copy_context()  # The Hub updates its bars from threads of its own.
    most = 0.0  # It counts bytes twice, as received and as written.

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})
            self.counts_bytes = options.get("unit") == "B"

        def update(self, n: float | None = 1) -> None:
            nonlocal most
            self.n += n or 0
            if self.counts_bytes and most < self.n < (self.total or 0):
                most = self.n
                context.copy().run(report, task, most, self.total)

    return Bar
