"""The pip build: runs CMakeLists.txt against ROS from PyPI wheels. colcon does not read this file."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

NAME = "autohorizon_ros"
SOURCE = Path(__file__).parent.resolve()


class CMakeBuild(build_ext):
    def run(self) -> None:
        ament = importlib.util.find_spec("ament_package")
        if ament is None or ament.origin is None:
            raise RuntimeError("the build requirements of pyproject.toml are not installed")
        ros = Path(ament.origin).parents[4]  # in pip's isolated build this is not sys.prefix
        environment = os.environ | {"AMENT_PREFIX_PATH": str(ros), "CMAKE_PREFIX_PATH": f"{ros}:{ros}/lib64/cmake"}
        stage = Path(self.build_temp).resolve()
        package = Path(self.build_lib) / NAME
        for stale in (stage, package):
            shutil.rmtree(stale, ignore_errors=True)
        options = {
            "CMAKE_INSTALL_PREFIX": stage,
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_PROJECT_INCLUDE": SOURCE / "cmake" / "wheels.cmake",
            "BUILD_TESTING": "OFF",
            "Python3_EXECUTABLE": sys.executable,
            "PYTHON_INSTALL_DIR": "python",
        }
        with tempfile.TemporaryDirectory() as build:
            definitions = [f"-D{key}={value}" for key, value in options.items()]
            subprocess.check_call(["cmake", "-GNinja", f"-S{SOURCE}", f"-B{build}", *definitions], env=environment)
            subprocess.check_call(["cmake", "--build", build, "--target", "install"], env=environment)
        shutil.copytree(stage / "python" / NAME, package, ignore=shutil.ignore_patterns("__pycache__"))
        files = [file for folder in ("lib", "share") for file in (stage / folder).rglob("*") if file.is_file()]
        self.distribution.data_files[:] = [(str(file.parent.relative_to(stage)), [str(file)]) for file in files]

    def get_outputs(self) -> list[str]:
        return []


setup(
    packages=[],  # CMake installs them
    ext_modules=[Extension(f"{NAME}.messages", [])],  # never built: it marks the wheel as binary
    cmdclass={"build_ext": CMakeBuild},
    data_files=[("share/ament_index/resource_index/packages", [f"resource/{NAME}"])],
)
