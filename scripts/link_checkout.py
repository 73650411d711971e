"""Makes the running environment import autohorizon_ros from this checkout."""

import sysconfig
from pathlib import Path

checkout = str(Path(__file__).resolve().parents[1])
link = Path(sysconfig.get_path("purelib")) / "autohorizon_checkout.pth"
link.write_text(f"import sys; sys.path.insert(0, {checkout!a})\n")
