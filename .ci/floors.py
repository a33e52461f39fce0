"""Print the requirements, each pinned to the oldest release that it allows."""

import tomllib
from pathlib import Path

EXTRAS = ("train", "web")
TOO_LARGE = ("torch",)  # Its default build for Linux is several GB.

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = [each for extra in EXTRAS for each in project["optional-dependencies"][extra]]
for requirement in project["dependencies"] + extras:
    if not requirement.startswith(TOO_LARGE):
        print(requirement.replace(">=", "=="))
