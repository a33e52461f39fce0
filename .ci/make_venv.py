"""Make a venv with this Python, unless a usable one is there. Old Pythons can run this too.

Usage: python3 .ci/make_venv.py FOLDER
"""

import os
import subprocess
import sys

OLDEST, NEWEST = (3, 11), (3, 14)  # PettingZoo supports no newer Python.


def is_usable(folder):
    """A venv that failed half-way has no pip."""
    python = os.path.join(folder, "Scripts" if os.name == "nt" else "bin", "python")
    check = f"import sys, pip; sys.exit(not {OLDEST} <= sys.version_info[:2] <= {NEWEST})"
    try:
        return subprocess.call([python, "-I", "-c", check], stderr=subprocess.DEVNULL) == 0
    except OSError:
        return False


def main(folder):
    if is_usable(folder):
        return
    if not OLDEST <= sys.version_info[:2] <= NEWEST:
        versions = OLDEST, NEWEST, sys.version_info
        oldest, newest, found = ("{}.{}".format(*version) for version in versions)
        too_old = sys.version_info < OLDEST
        advice = (
            "Name a newer one" if too_old else "PettingZoo does not support it. Name an older one"
        )
        sys.exit(
            f"batman-env needs Python {oldest} to {newest}, and {sys.executable} is {found}. "
            f"{advice}, as in: make demo PYTHON=python{oldest}"
        )
    command = [sys.executable, "-m", "venv", folder]
    if os.path.exists(os.path.join(folder, "pyvenv.cfg")):
        print(f"Making {folder} anew, since its Python is not supported or has no pip.", flush=True)
        command.append("--clear")
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main(sys.argv[1])
