"""Telling the user's own modules, which travel to a cluster, from libraries, which do not."""

import site
import sys
import sysconfig
from importlib import machinery, metadata
from pathlib import Path
from types import ModuleType

OUR_PACKAGES = ("batman_env", "batman_training", "batman_cli")


def own_modules() -> list[ModuleType]:
    """The imported Python modules that no installer put in place."""
    usual = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    files = {
        module: path
        for name, module in list(sys.modules.items())
        if (path := _file_of(name, module)) and not any(map(path.is_relative_to, usual))
    }
    # Clusters often keep libraries in folders of their own, and list those in PYTHONPATH.
    installed = _installed_files([folder for folder in sys.path if folder not in usual])
    libraries = set(OUR_PACKAGES) | {
        _package(module)
        for module, path in files.items()
        if path in installed or path.name.endswith(tuple(machinery.EXTENSION_SUFFIXES))
    }
    return [
        module
        for module, path in files.items()
        if path.suffix == ".py" and _package(module) not in libraries
    ]


def _file_of(name: str, module: object) -> Path | None:
    if type(module) is not ModuleType or module.__name__ != name:
        return None
    file = vars(module).get("__file__")  # Not getattr, which makes a lazy module import itself.
    return Path(file) if isinstance(file, str) and Path(file).is_absolute() else None


def _installed_files(folders: list[str]) -> set[Path]:
    """Only an installed copy has a RECORD. That of an editable install leaves the sources out."""
    return {
        Path(str(library.locate_file(file))).absolute()
        for library in metadata.distributions(path=folders)
        if library.read_text("RECORD")
        for file in library.files or ()
    }


def _package(module: ModuleType) -> str:
    return module.__name__.partition(".")[0]
