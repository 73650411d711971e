"""Reads a settings file."""

from pathlib import Path

from autohorizon_ros.errors import InputError

MAX_BYTES = 256 * 1024


def read_yaml(path: Path) -> object:
    """Every scalar stays text, for the schema to convert: `1e-3` can be a number and `007` a name."""
    from ruamel.yaml import YAML  # openpi's environment has none, and a server there reads no file
    from ruamel.yaml.error import YAMLError

    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 1024} KiB")
        yaml = YAML(typ="base", pure=True)
        yaml.max_depth = 16
        return yaml.load(content)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
