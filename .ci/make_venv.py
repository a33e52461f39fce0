"""Make a venv with this Python, unless a usable one is there. Old Pythons can run this too.

Usage: python3 .ci/make_venv.py FOLDER
"""

import os
import subprocess
import sys

OLDEST = (3, 11)


def is_usable(folder):
    """A venv that failed half-way has no pip."""
    python = os.path.join(folder, "Scripts" if os.name == "nt" else "bin", "python")
    check = f"import sys, pip; sys.exit(sys.version_info < {OLDEST})"
    try:
        return subprocess.call([python, "-I", "-c", check], stderr=subprocess.DEVNULL) == 0
    except OSError:
        return False


def main(folder):
    if is_usable(folder):
        return
    if sys.version_info < OLDEST:
        needed, found = ("{}.{}".format(*version) for version in (OLDEST, sys.version_info))
        sys.exit(
            f"batman-env needs Python {needed} or later, and {sys.executable} is {found}. "
            f"Name a newer one, as in: make demo PYTHON=python{needed}"
        )
    command = [sys.executable, "-m", "venv", folder]
    if os.path.exists(os.path.join(folder, "pyvenv.cfg")):
        print(f"Making {folder} anew, since its Python is too old or has no pip.", flush=True)
        command.append("--clear")
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main(sys.argv[1])
