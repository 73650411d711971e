"""The engine's largest differences from openpi and from the RTC authors' sampler, on the tests' reference data."""

from pathlib import Path

import numpy as np

from autohorizon_ros.policy import load_policy

DATA = Path(__file__).resolve().parents[1] / "test" / "data"


def main() -> None:
    settings = {"horizon": 50, "relative": ([True] * 6 + [False]) * 2, "state_in_prompt": True, "dtype": "float32"}
    policy = load_policy(DATA / "pi05", tokenizer=DATA / "tokenizer.model", **settings)
    arrays = np.load(DATA / "pi05" / "cases.npz")
    errors: dict[str, list[float]] = {"actions": [], "attention": [], "rtc/actions": []}
    for prefix in sorted({key.split("/")[0] + "/" for key in arrays}):
        case = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
        images = {key.removeprefix("image/"): value for key, value in case.items() if key.startswith("image/")}
        observation = images, case["state"], str(case["prompt"])
        chunk = policy.infer(*observation, noise=case["noise"], selector="attention")
        found = {"actions": chunk.actions, "attention": chunk.attention}
        if "rtc/delay" in case:
            old, delay = case["rtc/previous"], int(case["rtc/delay"])
            found["rtc/actions"] = policy.infer(*observation, noise=case["noise"], previous=old, delay=delay).actions
        for name, values in found.items():
            errors[name].append(np.abs(values - case[name]).max())
    for name, values_by_case in errors.items():
        print(f"{name}: {max(values_by_case):.1e} over {len(values_by_case)} cases")


if __name__ == "__main__":
    main()
