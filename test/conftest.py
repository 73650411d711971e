import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from rig import COMMAND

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


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ROS_LOG_DIR", str(tmp_path_factory.mktemp("log")))
        yield


def autohorizon(*arguments, cwd, timeout=240, **environment):
    """Run the command as a user would."""
    return subprocess.run(
        [COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
