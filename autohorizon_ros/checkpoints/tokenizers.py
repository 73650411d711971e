"""Finds and reads PaliGemma's tokenizer, which no checkpoint format includes."""

import os
from collections.abc import Iterator
from pathlib import Path

import sentencepiece

from autohorizon_ros.errors import InputError

HUB_NAME = "google/paligemma-3b-pt-224"
FILES = ("tokenizer.json", "tokenizer.model", "paligemma_tokenizer.model")
SPECIAL = ("<pad>", "<eos>", "<bos>", "<unk>")  # PaliGemma's, in the order of their ids
HOW_TO_GET_IT = (
    "Download PaliGemma's with `curl --create-dirs -o {} https://storage.googleapis.com/big_vision/"
    f"paligemma_tokenizer.model`; or accept the licence of {HUB_NAME} on Hugging Face and run "
    f"`hf download {HUB_NAME} tokenizer.json`; or set `tokenizer` to a copy that you have"
)


class Tokenizer:
    def __init__(self, path: Path, vocabulary: int) -> None:
        """Refuses another model's: the policy would run, and silently ignore its instructions."""
        self.path, self._vocabulary = path, vocabulary
        if path.suffix == ".json":
            import tokenizers
        try:
            if path.suffix == ".json":
                fast = tokenizers.Tokenizer.from_file(str(path))
                fast.no_truncation()
                fast.no_padding()
                self._encode = lambda text: fast.encode(text, add_special_tokens=False).ids
                pieces, special = fast.get_vocab_size(with_added_tokens=False), tuple(map(fast.token_to_id, SPECIAL))
            else:
                model = sentencepiece.SentencePieceProcessor(model_file=str(path))
                self._encode, pieces = model.encode, model.vocab_size()
                special = model.pad_id(), model.eos_id(), model.bos_id(), model.unk_id()
        except Exception as error:  # tokenizers raises no more specific type
            raise InputError(f"cannot read {path} as a sentencepiece model or a tokenizer.json: {error}") from error
        self.beginning = special[2] or 0
        # It is of PaliGemma's family, or it was made for this table, which may be padded a little.
        made_for_it = pieces >= 0.9 * vocabulary and path.suffix != ".json"
        if pieces > vocabulary or not (special == (0, 1, 2, 3) or made_for_it):
            raise InputError(
                f"{path} is another model's tokenizer: it has {pieces} pieces and the special ids {special}, and the "
                f"checkpoint has {vocabulary}. {HOW_TO_GET_IT.format(_openpi_cache())}"
            )

    def encode(self, text: str) -> list[int]:
        tokens = list(self._encode(text))
        if max(tokens, default=0) >= self._vocabulary:
            raise InputError("the prompt has a special token, such as <image>, that the model does not know")
        return tokens


def find_tokenizer(folder: Path, given: Path | None, recorded: str = "") -> Path:
    """`recorded` is the name or folder that a LeRobot checkpoint was trained with."""
    if given is not None:
        if not given.expanduser().exists():
            raise InputError(f"there is no tokenizer at {given}. {HOW_TO_GET_IT.format(_openpi_cache())}")
        if not given.expanduser().is_dir():
            return given.expanduser()
    for candidate in _in_folder(given.expanduser()) if given else _candidates(folder, recorded):
        if candidate.is_file():
            return candidate
    place = f"in {given}" if given else f"in {folder}, its vlm/, or the caches of openpi and Hugging Face"
    raise InputError(f"there is no tokenizer {place}. {HOW_TO_GET_IT.format(_openpi_cache())}")


def _candidates(folder: Path, recorded: str) -> Iterator[Path]:
    for place in (folder / "vlm", folder, *([Path(recorded)] if recorded.startswith("/") else [])):
        yield from _in_folder(place)
    if recorded and "paligemma" not in recorded.lower():  # then the usual one may well be the wrong one
        raise InputError(f"{folder} was trained with the tokenizer {recorded!r}; set `tokenizer` to a copy of it")
    yield _openpi_cache()
    from huggingface_hub import try_to_load_from_cache  # slow to import, and seldom needed

    yield from (Path(file) for name in FILES if isinstance(file := try_to_load_from_cache(HUB_NAME, name), str))


def _in_folder(folder: Path) -> Iterator[Path]:
    if (folder / "merges.txt").exists() and (folder / "vocab.json").exists():
        raise InputError(
            f"{folder} holds another model's tokenizer: PaliGemma's has no merges.txt or vocab.json. "
            f"Take it away. {HOW_TO_GET_IT.format(_openpi_cache())}"
        )
    return (folder / name for name in FILES)


def _openpi_cache() -> Path:
    return Path(os.environ.get("OPENPI_DATA_HOME", "~/.cache/openpi"), "big_vision", FILES[2]).expanduser()
