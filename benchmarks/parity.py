"""The engine's largest differences from the libraries that saved the tests' reference checkpoints."""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from autohorizon_ros.policy import load_policy

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from references import DATA, SETTINGS, cases, observation


def main() -> None:
    for name, settings in SETTINGS.items():
        policy, errors = load_policy(DATA / name, dtype="float32", **settings), defaultdict(list)
        for case in cases(f"{name}/cases.npz"):
            chunk = policy.infer(*observation(case), noise=case["noise"], selector="attention")
            found = {"actions": chunk.actions, "attention": chunk.attention}
            if "rtc/delay" in case:
                old = {"previous": case["rtc/previous"], "delay": case["rtc/delay"].item()}
                found["rtc/actions"] = policy.infer(*observation(case), noise=case["noise"], **old).actions
            for quantity in found.keys() & case.keys():
                errors[quantity].append(np.abs(found[quantity] - case[quantity]).max())
        print(name, *(f"{quantity} {max(values):.1e}" for quantity, values in sorted(errors.items())), sep=", ")


if __name__ == "__main__":
    main()
