"""The reference checkpoints, with what their files do not say."""

from pathlib import Path

import numpy as np

DATA = Path(__file__).parent / "data"
RELATIVE = ([True] * 6 + [False]) * 2
OPENPI = {"tokenizer": DATA / "tokenizer.model"}
SETTINGS = {
    "pi05": OPENPI | {"horizon": 50, "relative": RELATIVE, "state_in_prompt": True},
    "pi05_lora": OPENPI | {"horizon": 16, "relative": [False] * 14, "state_in_prompt": True},
    "pi0": OPENPI | {"horizon": 50, "relative": RELATIVE},
    "pi0_pytorch": OPENPI | {"relative": [False] * 14},
    "moh": OPENPI | {"mixture": range(3, 31, 3), "relative": [False] * 7, "state_in_prompt": False},
    "lerobot_yam": {},
    "lerobot_libero": {},
}


def cases(file):
    """The cases of a reference file, whose keys are `<case>/<name>`."""
    found = {}
    with np.load(DATA / file) as arrays:
        for key in arrays:
            case, name = key.split("/", 1)
            found.setdefault(case, {})[name] = arrays[key]
    return list(found.values())


def observation(case):
    images = {key.removeprefix("image/"): image for key, image in case.items() if key.startswith("image/")}
    return images, case["state"], str(case["prompt"])
