"""The cache of compiled code: never stale, and never fatal.

The tests run a copy of `jit`, with a few tiny functions in place of the engine.
"""

import ast
import errno
import os
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from batman_env.jit import cache, compiling

HEAD = "from batman_env.jit.compiling import compiled\n"
FILES = {
    "batman_env/__init__.py": "",
    "batman_env/engine/__init__.py": "",
    "batman_env/engine/numbers.py": "POINTS = 5\n",
    "batman_env/unrelated.py": "POINTS = 5\n",
    "batman_env/middle/__init__.py": "",
    "batman_env/middle/callee.py": HEAD
    + "from batman_env.engine import (\n    numbers,\n)\n"
    + "@compiled\ndef callee():\n    return numbers.POINTS\n",
    "batman_training/__init__.py": "",
    "batman_training/caller.py": HEAD
    + "from batman_env.middle.callee import callee\n"
    + "@compiled\ndef caller():\n    return callee()\n",
}
RUN = """
from batman_training.caller import caller
print(caller(), sum(caller.stats.cache_hits.values()))
"""
# Each of these must get by without the private names.
NO_PRIVATE_NAMES = """
import sys
sys.modules["batman_env.jit.pieces"] = None
from batman_training.caller import caller
assert "_nrt" not in caller.targetoptions
"""
UNTESTED_NUMBA = "import numba; numba.__version__ = '0.610.0'" + NO_PRIVATE_NAMES
ASKED_FOR_PLAIN = "import os; os.environ['BATMAN_PLAIN_NUMBA'] = '1'" + NO_PRIVATE_NAMES


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "project"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(cache.__file__).parent, root / "batman_env/jit", ignore=ignored)
    for name, text in FILES.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


def run(project, first="", **changes):
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | changes
    command = [sys.executable, "-B", "-c", first + RUN]
    return subprocess.run(command, cwd=project, env=environment, text=True, capture_output=True)


def points_and_cache_hits(project, first="", **changes):
    done = run(project, first, **changes)
    assert done.returncode == 0, done.stderr
    return tuple(map(int, done.stdout.split()))


@pytest.mark.parametrize(
    "first", ["", pytest.param(ASKED_FOR_PLAIN, marks=pytest.mark.heavy)], ids=["quick", "plain"]
)
def test_an_edit_reaches_callers_in_other_folders_and_no_other_edit_does(project, first):
    assert points_and_cache_hits(project, first) == (5, 0)
    (project / "batman_env/unrelated.py").write_text("POINTS = 6\n")
    assert points_and_cache_hits(project, first) == (5, 1)
    (project / "batman_env/engine/numbers.py").write_text("POINTS = 50\n")
    assert points_and_cache_hits(project, first) == (50, 0)


@pytest.mark.heavy
def test_an_edit_between_the_import_and_the_first_call_leaves_nothing_stale(project):
    edit = "import batman_training.caller, pathlib\n"
    edit += "pathlib.Path('batman_env/engine/numbers.py').write_text('POINTS = 50')"
    assert points_and_cache_hits(project, edit) == (5, 0)
    assert points_and_cache_hits(project) == (50, 0)


@pytest.mark.heavy
def test_installs_share_a_cache_unless_the_cpu_differs(project, tmp_path):
    shared = {"NUMBA_CACHE_DIR": str(tmp_path / "shared")}
    assert points_and_cache_hits(project, **shared) == (5, 0)
    moved = project.rename(tmp_path / "moved")
    assert points_and_cache_hits(moved, **shared) == (5, 1)
    assert points_and_cache_hits(moved, NUMBA_CPU_NAME="generic", **shared) == (5, 0)


@pytest.mark.heavy
@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not take its home from HOME")
def test_a_read_only_install_caches_at_home_or_goes_without(project, tmp_path):
    # A file in the folder's place stops root too, as permissions would not.
    (project / "batman_env/jit/__pycache__").touch()
    (tmp_path / "no-home").touch()
    homeless = {"HOME": str(tmp_path / "no-home"), "XDG_CACHE_HOME": ""}
    assert points_and_cache_hits(project, **homeless) == (5, 0)
    at_home = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": ""}
    assert points_and_cache_hits(project, **at_home) == (5, 0)
    too_long = str(tmp_path / ("x" * 5000))
    assert points_and_cache_hits(project, NUMBA_CACHE_DIR=too_long, **at_home) == (5, 1)


def test_an_untested_numba_takes_the_plain_way(project):
    assert points_and_cache_hits(project, UNTESTED_NUMBA) == (5, 0)


def test_switching_the_compiler_off_is_refused_by_name(project):
    last_line = run(project, NUMBA_DISABLE_JIT="1").stderr.splitlines()[-1]
    assert last_line.endswith("Unset NUMBA_DISABLE_JIT.")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "folder", lambda: tmp_path)
    return tmp_path


def adder(amount, decorator=compiling.compiled):
    """A new function each time, as a new process would have."""

    def add(number):
        return number + amount

    add.__module__ = compiling.__name__
    return decorator(add)


def sum_and_cache_hits(amount=1):
    add = adder(amount)
    return add(1), sum(add.stats.cache_hits.values())


def test_closures_are_cached_apart(folder):
    assert [sum_and_cache_hits(each) for each in (1, 2, 1, 2)] == [(2, 0), (3, 0), (2, 1), (3, 1)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:300] + bytes(500) + data[800:],
    ],
    ids=["empty", "cut off", "zeroed"],
)
def test_a_damaged_file_is_compiled_again_and_mended(folder, damage):
    assert sum_and_cache_hits() == (2, 0)
    [file] = folder.iterdir()
    assert len(file.name) <= 24
    file.write_bytes(damage(file.read_bytes()))
    assert sum_and_cache_hits() == (2, 0)
    assert sum_and_cache_hits() == (2, 1)


def test_a_full_disk_leaves_no_file_and_no_error(folder, monkeypatch):
    def fill(path, data):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert sum_and_cache_hits() == (2, 0)
    assert list(folder.iterdir()) == []


def test_only_our_unused_files_are_removed(folder):
    old, recent, foreign = folder / ("a" * 24), folder / ("b" * 24), folder / "notes.txt"
    for file in (old, recent, foreign):
        file.touch()
    for file in (old, foreign):
        os.utime(file, (0, 0))
    sum_and_cache_hits()
    assert [file.exists() for file in (old, recent, foreign)] == [False, True, True]


def test_a_caller_does_not_pass_fastmath_on(folder):
    @compiling.compiled
    def cancel(big):
        return (big + 1.0) - big

    assert compiling.compiled_fastmath(lambda big: cancel(big))(1.0) == 1.0
    assert cancel(1e30) == 0.0


def test_the_installed_numba_takes_the_quick_way():
    """If this fails, all still works, but more slowly: try it and add it to `TESTED_NUMBA`."""
    assert not compiling.PLAIN_NUMBA, numba.__version__
    assert adder(1).targetoptions["_nrt"] is False


def test_the_quick_search_finds_every_import_that_pythons_parser_finds():
    checked = 0
    for package in cache.PACKAGES:
        root = cache._path(package)
        for file in root.rglob("[!_]*.py"):
            module = ".".join(file.relative_to(root.parent).with_suffix("").parts)
            reached = cache.reachable(module)
            for node in ast.walk(ast.parse(file.read_text("utf-8"))):
                if isinstance(node, ast.ImportFrom):
                    assert node.level == 0, f"{file} has a relative import"
                    if node.module.startswith(cache.PACKAGES):
                        inside = pkgutil.iter_modules([str(cache._path(node.module))])
                        modules = {each.name for each in inside}
                        for name in (alias.name for alias in node.names):
                            wanted = f"{node.module}.{name}" if name in modules else node.module
                            assert wanted in reached, file
                            checked += 1
    assert checked > 100
