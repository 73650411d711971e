"""The bundled policies' tokenizer: one token for each state bin and each word of the tasks."""

import string
from pathlib import Path

import sentencepiece

from autohorizon_ros.station.tasks import TASKS

BIN_PIECES = [f"▁{value}" for value in range(-1, 256)]


def bin_tokens(path: Path) -> list[int]:
    return list(sentencepiece.SentencePieceProcessor(model_file=str(path)).piece_to_id(BIN_PIECES))


def write_tokenizer(path: Path) -> None:
    words = sorted({f"▁{word}" for task in TASKS.values() for word in task.prompt.split()})
    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([string.ascii_lowercase]),
            model_writer=file,
            model_type="char",
            user_defined_symbols=[*BIN_PIECES, *words, "▁Task:", ",▁State:", ";\nAction:▁"],
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            minloglevel=2,
        )
