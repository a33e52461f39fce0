"""How a command's failure reaches the user: as one line, unless it is a fault in the program.

This module runs before the slow imports, so it uses only the standard library.
"""

import _thread
import contextlib
import errno
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any, NoReturn

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130  # exit codes

# What an interrupt becomes when it lands in a library's import.
HIDES_AN_INTERRUPT = (KeyboardInterrupt, ImportError, RuntimeError, SystemError)

# How torch, threads, the loader of libraries and the system say that memory has run out.
OUT_OF_MEMORY = (
    "can't allocate memory",
    "cannot allocate memory",
    "not enough memory",
    "out of memory",
    "std::bad_alloc",
    "can't start new thread",
    "failed to map segment",
    "paging file is too small",
)


@contextlib.contextmanager
def in_one_line() -> Iterator[None]:
    """Turn each failure that the user can mend into a message and an exit code."""
    usual_hook = sys.unraisablehook

    def on_lost_error(lost: Any) -> None:
        # A Ctrl-C that lands in one of the compiler's callbacks is dropped, so send it again.
        if isinstance(lost.exc_value, KeyboardInterrupt):
            threading.Timer(0.05, _thread.interrupt_main).start()
        else:
            usual_hook(lost)

    sys.unraisablehook = on_lost_error
    try:
        try:
            yield
        finally:
            _flush_results()
    except (Exception, KeyboardInterrupt) as error:
        _report(error)
        raise
    finally:
        sys.unraisablehook = usual_hook


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """Around slow imports, before any work: Ctrl-C ends the process at once.

    A half-imported library would turn the interrupt into another error, or swallow it.
    """

    def quit_now(*_: object) -> None:
        os.write(2, b"Interrupted.\n")
        os._exit(INTERRUPTED)

    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, quit_now)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def stop_as_interrupted() -> NoReturn:
    _stop("Interrupted.", INTERRUPTED)


def _report(error: BaseException) -> None:
    """Exit with a message, or return if the error is not one that we know."""
    if _is_ours(error, "errors", "InputError") or _is_ours(error, "extras", "MissingExtraError"):
        _stop(f"Error: {error}", BAD_INPUT)
    for cause in _causes(error):
        if isinstance(cause, KeyboardInterrupt) and isinstance(error, HIDES_AN_INTERRUPT):
            stop_as_interrupted()
        if isinstance(cause, MemoryError) or any(s in str(cause).lower() for s in OUT_OF_MEMORY):
            detail = str(cause).strip().rpartition("\n")[2].rstrip(".")
            advice = "Close other programs, or ask for fewer games at once or fewer workers."
            _stop(f"Error: out of memory{detail and f' ({detail})'}. {advice}", FAILED)
    if isinstance(error, ImportError) and "NUMBA_DISABLE_JIT" in str(error):
        _stop(f"Error: {error}", BAD_INPUT)
    if isinstance(error, BrokenPipeError) and error.filename == "standard output":
        sys.exit(FAILED)  # The reader has seen enough, as `head` does.
    if isinstance(error, OSError):
        path = error.filename
        if not path and error.errno == errno.ENOSPC and _stdout_is_full():
            path = "standard output"
        _stop(f"Error: {path}: {error.strerror}." if path else f"Error: {error}", FAILED)


def _stdout_is_full() -> bool:
    try:
        os.write(1, b"")
        disk = os.fstatvfs(1) if sys.platform != "win32" else None
    except OSError as error:
        return error.errno == errno.ENOSPC
    return disk is not None and disk.f_blocks > 0 and disk.f_bavail == 0


def _is_ours(error: BaseException, module: str, kind: str) -> bool:
    """Without importing `batman_env`, which may be what has failed."""
    return isinstance(error, getattr(sys.modules.get(f"batman_env.{module}"), kind, ()))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):  # A chain can be a circle.
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _flush_results() -> None:
    """Now, while a failure can still be reported by name."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except ValueError:  # It is closed.
        pass
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or Python would try again as it exits.
        raise OSError(error.errno, error.strerror, "standard output") from None


def _stop(message: str, code: int) -> NoReturn:
    print(message, file=sys.stderr, flush=True)
    sys.exit(code)
