"""`python standalone.py serve ...` runs the command in another environment, such as openpi's, without installing it.

Putting this package's parent on the path would bring our numpy and JAX along.
"""

import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    package = Path(__file__).parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != package.resolve()]
    spec = importlib.util.spec_from_file_location(package.name, package / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    sys.modules[package.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.exit(importlib.import_module(f"{package.name}.cli").main())
