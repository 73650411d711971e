from pathlib import Path

import numpy as np

DATA = Path(__file__).parent / "data"
RELATIVE = ([True] * 6 + [False]) * 2


def cases(file):
    """The cases of a reference file, whose keys are `<case>/<name>`."""
    found = {}
    with np.load(DATA / file) as arrays:
        for key in arrays:
            case, name = key.split("/", 1)
            found.setdefault(case, {})[name] = arrays[key]
    return list(found.values())
