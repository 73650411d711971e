"""The benchmark itself, at a size that takes seconds."""

import json

from conftest import autohorizon


def test_it_compares_like_with_like_and_nothing_recompiles(tmp_path):
    done = autohorizon(
        "bench", "--size", "tiny", "--cameras", "2", "--rows", "16", "--calls", "2", "--quick", "--json", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout)
    assert figures["speedup"] == figures["ms"]["stock"]["median"] / figures["ms"]["attention"]["median"]
    assert 0 < figures["max_difference"] < 0.1, "stock openpi got the same weights and inputs"
    assert (figures["recompilations"], figures["workload"]["tokens"]) == (0, 70)
