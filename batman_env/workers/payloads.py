"""Sending work and the user's own modules to another process, which may share no disk with this
one.
"""

import pickle
import site
import sys
import sysconfig
import threading
from collections.abc import Callable
from importlib import machinery, metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

import batman_env
from batman_env.errors import InputError
from batman_env.extras import MissingExtraError

# Telling the user's own modules, which travel to a cluster, from libraries, which do not.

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


# Sending work to another process, which may share no disk with this one.

Payload = tuple[str, bytes]  # the sender's version, and a function with its shared argument

_last_opened = threading.local()


def pack(function: Callable[..., Any], shared: Any, with_modules: bool) -> Payload:
    """Networks carry their weights. `with_modules` sends the user's own code along too."""
    already = cloudpickle.list_registry_pickle_by_value()
    modules = [m for m in own_modules() if m.__name__ not in already] if with_modules else []
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return batman_env.__version__, cloudpickle.dumps((function, shared))
    except Exception as error:
        raise InputError(
            f"An agent cannot be sent to the workers: {error}. Name a class or a function that "
            "makes the agent, and open files or connections in there."
        ) from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def run(payload: Payload, item: Any) -> Any:
    """The worker's side. Our own errors go back as answers, free of causes that may not pickle."""
    try:
        function, shared = _open(payload)
        return function(shared, item)
    except (InputError, MissingExtraError) as error:
        error.__cause__ = error.__context__ = None
        return error.with_traceback(None)


def answer(returned: Any) -> Any:
    if isinstance(returned, Exception):
        raise returned
    return returned


def _open(payload: Payload) -> Any:
    version, content = payload
    if version != batman_env.__version__:
        raise InputError(
            f"A worker has batman-env {batman_env.__version__}, and this machine has {version}."
        )
    if getattr(_last_opened, "content", None) != content:
        try:
            _last_opened.work = pickle.loads(content)
        except Exception as error:
            raise InputError(
                f"A worker could not load its work: {error!r}. It needs the same Python, and the "
                "packages that the agents import."
            ) from None
        _last_opened.content = content
    return _last_opened.work
