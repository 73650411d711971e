"""From what the user typed to the folder of one checkpoint."""

import filecmp
import hashlib
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from autohorizon_ros.errors import InputError
from autohorizon_ros.settings import BUNDLED
from autohorizon_ros.settings.addresses import HUB, HUB_NAME, address

WEIGHTS = ("model.safetensors", "model.pt", "params/_METADATA")  # in openpi's order of preference
PARTS = ("params", "assets", "vlm", "train_state", "model.safetensors", "model.pt", "config.json")
CHILDREN = ("*", "*/pretrained_model", "checkpoints/*/pretrained_model")
LFS_POINTER = b"version https://git-lfs"
# Either one gives a bundled policy away, and `autohorizon train` writes the same tokenizer.
BUNDLED_MARKS = ("params/manifest.ocdbt", "tokenizer.model")
SAMPLES, SAMPLE_BYTES = 256, 4096


def locate(name: str | PathLike[str]) -> Path:
    where = address(name)
    path = _download(where) if where.startswith(HUB) else Path(where)
    if not path.exists():
        raise InputError(f"there is no checkpoint folder at {path}")
    folder = _only_checkpoint(path.parent if path.name in PARTS and not weights_in(path) else path, weights_in)
    for pattern in ("*", "vlm/*", "params/**/*", "assets/**/*"):
        for file in folder.glob(pattern):
            if file.is_file() and file.stat().st_size < 1024 and file.read_bytes().startswith(LFS_POINTER):
                raise InputError(f"{folder} is damaged or incomplete: {file} is a Git LFS pointer; run `git lfs pull`")
    return folder


def weights_in(folder: Path) -> Path | None:
    return next((folder / name for name in WEIGHTS if (folder / name).is_file()), None)


def fingerprint(folder: Path) -> str:
    """Tells checkpoints apart, wherever they lie. Of a large file it reads a mebibyte, spread evenly."""
    digest = hashlib.sha256()
    patterns = ("model.*", "config.json", "policy_*", "params/**/*", "assets/**/*")
    for file in sorted(file for pattern in patterns for file in folder.glob(pattern) if file.is_file()):
        size = file.stat().st_size
        with file.open("rb") as stream:
            for start in range(0, size, max(size // SAMPLES, SAMPLE_BYTES)):
                stream.seek(start)
                digest.update(stream.read(SAMPLE_BYTES))
    return digest.hexdigest()[:16]


def knows_only_the_simulation(folder: Path) -> bool:
    return any(filecmp.cmpfiles(folder, bundled, BUNDLED_MARKS, shallow=False)[0] for bundled in BUNDLED.iterdir())


def _only_checkpoint(path: Path, is_checkpoint: Callable[[Path], object]) -> Path:
    if is_checkpoint(path):
        return path
    children = (child for pattern in CHILDREN for child in path.glob(pattern))
    found = sorted({child.resolve() for child in children if is_checkpoint(child)})  # LeRobot links `last` to a step
    if len(found) > 1:
        names = ", ".join(str(folder).removeprefix(f"{path.resolve()}/") for folder in found)
        raise InputError(f"{path} holds several checkpoints; choose one of: {names}")
    if not found:
        raise InputError(f"{path} is not a checkpoint: neither it nor a folder in it has {' or '.join(WEIGHTS)}")
    return found[0]


def _download(where: str) -> Path:
    """The small files come first, so that of many checkpoints in a repository at most one is fetched."""
    from huggingface_hub import snapshot_download

    match = HUB_NAME.fullmatch(where.removeprefix(HUB))
    assert match is not None
    repository, inside, revision = match.groups()

    def fetch(*patterns: str) -> Path:
        unwanted = ["*train_state/*", "*training_state/*", "*optimizer*"]
        try:
            return Path(
                snapshot_download(
                    repository, revision=revision, allow_patterns=list(patterns), ignore_patterns=unwanted
                )
            )
        except Exception as error:  # the library's own, and those of whichever HTTP client its version uses
            cause = str(error).strip().splitlines()[0]
            raise InputError(f"{repository} is no folder here, and Hugging Face did not serve it: {cause}") from error

    def described(folder: Path) -> bool:
        return any(any(folder.glob(mark)) for mark in ("config.json", "params/_METADATA", "assets/**/norm_stats.json"))

    root = fetch("*config.json", "*params/_METADATA", "*norm_stats.json").resolve()
    folder = _only_checkpoint(root / inside.strip("/"), described)
    prefix = "" if folder == root else f"{folder.relative_to(root)}/"
    fetch(*(prefix + part for part in ("params/*", "assets/*", "vlm/*", "model.*", "policy*", "tokenizer*")))
    return folder
