"""Sending work to another process, which may share no disk with this one."""

import pickle
import threading
from collections.abc import Callable
from typing import Any

import cloudpickle

import batman_env
from batman_env.errors import InputError
from batman_env.extras import MissingExtraError
from batman_env.workers.own_code import own_modules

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
