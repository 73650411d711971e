"""Imports MuJoCo with headless rendering set up. The choice of OpenGL library is fixed at that import."""

import os
import warnings
from typing import Any

from autohorizon_ros.errors import InputError

os.environ.setdefault("MUJOCO_GL", "egl")
# Mesa's software renderer is fastest on small pictures without its thread pool.
os.environ.setdefault("LP_NUM_THREADS", "0")


def no_graphics(cause: Exception) -> InputError:
    return InputError(
        f"the simulated cameras need OpenGL, and MUJOCO_GL={os.environ['MUJOCO_GL']} does not work here "
        f"({type(cause).__name__}: {cause}). On Debian or Ubuntu: sudo apt-get install libegl1 libgl1 libgl1-mesa-dri"
    )


try:
    import mujoco
except ModuleNotFoundError:
    raise
except Exception as error:  # PyOpenGL reports a missing library as any of several types
    raise no_graphics(error) from error

__all__ = ["mujoco", "no_graphics", "open_viewer"]


def open_viewer(model: Any, data: Any) -> Any:
    import glfw
    from mujoco import viewer

    with warnings.catch_warnings(action="ignore"):
        if not glfw.init():  # the viewer would fail in its own thread, and leave us waiting
            raise InputError("the viewer cannot open a window here; is DISPLAY set?")
    return viewer.launch_passive(model, data, show_left_ui=False, show_right_ui=False)
