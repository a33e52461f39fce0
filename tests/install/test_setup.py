"""What `make` does before it installs: the venv, and the pins."""

import os
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

CHECKOUT = Path(__file__).parents[2]
SCRIPT = CHECKOUT / ".ci" / "make_venv.py"


@pytest.mark.parametrize(
    ("system", "machine", "python", "pinned"),
    [
        ("linux", "x86_64", "3.11", True),
        ("linux", "x86_64", "3.15", False),
        ("darwin", "arm64", "3.11", False),
    ],
)
def test_torch_is_pinned_only_where_that_release_has_a_wheel(system, machine, python, pinned):
    lines = (CHECKOUT / "constraints.txt").read_text("utf-8").splitlines()
    [torch] = [Requirement(line) for line in lines if line.startswith("torch")]
    place = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    assert torch.marker.evaluate(place) == pinned


@pytest.mark.parametrize(
    ("version", "cause"),
    [
        ((3, 10, 12), "is 3.10. Name a newer one"),
        ((3, 15, 0), "is 3.15. PettingZoo does not support it. Name an older one"),
    ],
)
def test_another_python_is_refused_before_a_venv_is_made(tmp_path, monkeypatch, version, cause):
    script = runpy.run_path(str(SCRIPT))
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["requires-python"] == f">=3.{script['OLDEST'][1]},<3.{script['NEWEST'][1] + 1}"
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as refusal:
        patch.setattr(sys, "version_info", version)
        script["main"](str(tmp_path / ".venv"))
    assert f"{cause}, as in: make demo PYTHON=python3.11" in str(refusal.value)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.heavy
@pytest.mark.skipif(os.name == "nt", reason="the stand-in for an old Python is a shell script")
def test_make_replaces_a_venv_that_cannot_run_us_and_keeps_one_that_can(tmp_path):
    shutil.copy(CHECKOUT / "Makefile", tmp_path)
    shutil.copytree(CHECKOUT / ".ci", tmp_path / ".ci")
    venv = tmp_path / ".venv"
    (venv / "bin").mkdir(parents=True)
    (venv / "pyvenv.cfg").write_text("version = 3.10.12\n")
    (venv / "bin/python").write_text("#!/bin/sh\nexit 1\n")
    (venv / "bin/python").chmod(0o755)
    make = ["make", ".venv/usable", f"PYTHON={sys.executable}"]
    subprocess.run(make, cwd=tmp_path, check=True)
    subprocess.run([venv / "bin/python", "-c", "import pip, tomllib"], check=True)
    (venv / "usable").rename(venv / "mine")
    subprocess.run(make, cwd=tmp_path, check=True)
    assert (venv / "mine").exists()
