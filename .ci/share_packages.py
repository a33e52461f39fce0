"""Let another venv use this one's packages, behind its own, so that torch is installed once.

Usage: .venv/bin/python .ci/share_packages.py OTHER_VENV
"""

import sys
import sysconfig
from pathlib import Path

ours = Path(sysconfig.get_path("purelib"))
theirs = Path(sys.argv[1], ours.relative_to(sys.prefix))
# `addsitedir` also reads the .pth files there, and the editable install is one.
(theirs / "shared.pth").write_text(f"import site; site.addsitedir({str(ours)!a})\n", "ascii")
