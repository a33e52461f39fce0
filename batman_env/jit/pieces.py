"""The quick way to compile, which uses names that Numba keeps private. See `compiling.py`.

A function that only other compiled code calls becomes a piece: LLVM's code, not yet finished.
Numba would optimise every function with all that it calls, make machine code of it, and wrap it
for Python. The rules call each other eight deep, so that took most of the first run. A piece
skips these steps, and the function that Python calls takes them once for all its pieces.
"""

import contextlib
import gc
import pickle
from collections.abc import Iterator
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numba
from numba import types
from numba.core.codegen import CPUCodeLibrary
from numba.core.compiler import CompileResult, Flags, compile_extra
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.core.typing import make_concrete_template

from batman_env.jit import cache


def njit(function: Any, options: dict[str, Any], identity: str | None) -> Any:
    """`numba.njit` without reference counts. With an `identity` it has pieces and our cache."""
    dispatcher = numba.njit(no_cfunc_wrapper=True, _nrt=False, **options)(function)
    if identity is not None:
        dispatcher._cache = FunctionCache(identity)
        Pieces(dispatcher, dispatcher._cache)
    return dispatcher


class FunctionCache:
    """One function's files. Numba calls these methods around each compilation."""

    cache_path = None

    def __init__(self, identity: str) -> None:
        self.identity = identity

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(Exception):
            if parts := self.load(signature, context.codegen()):
                # Numba's own cache would import its compiler and SciPy here: 40% of the start.
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *parts)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(Exception):
            if not result.library.has_dynamic_globals:  # Those are addresses in this process.
                self.save(signature, result.codegen, result._reduce())

    def flush(self) -> None:
        """Numba calls this to drop stale code, and there is none."""

    def load(self, signature: Any, codegen: Any) -> Any:
        with contextlib.suppress(Exception):
            if payload := cache.read(*self._key(signature, codegen)):
                return pickle.loads(payload)
        return None

    def save(self, signature: Any, codegen: Any, code: Any) -> None:
        with contextlib.suppress(Exception):
            if " at 0x" not in str(signature):  # A function as an argument has no lasting name.
                cache.write(dumps(code), *self._key(signature, codegen))

    def _key(self, signature: Any, codegen: Any) -> tuple[object, ...]:
        return self.identity, str(signature), codegen.magic_tuple()  # The last is the CPU.


class Piece(NamedTuple):
    signature: Any
    description: Any  # how Numba calls it
    bitcode: bytes


class Unfinished(CPUCodeLibrary):
    """A library of code that can be linked into others, and cannot be run."""

    def _optimize_final_module(self) -> None:
        # Numba's helpers have names that are unique only within one process.
        for function in self._final_module.functions:
            if function.name.startswith("_ZN5numba") and not function.is_declaration:
                function.linkage = "internal"

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class Pieces:
    """One function's pieces, by the types of its arguments. Numba asks for them at each call."""

    def __init__(self, dispatcher: Any, files: FunctionCache) -> None:
        self.dispatcher, self.files = dispatcher, files
        self.signatures: dict[tuple[Any, ...], Any] = {}
        dispatcher.get_call_template, dispatcher.get_overload = self.template, self.key
        dispatcher.compile = _without_collecting()(dispatcher.compile)

    def template(self, args: Any, keywords: Any) -> tuple[Any, ...]:
        parameters, args = self.dispatcher._compiler.fold_argument_types(args, keywords)
        plain = tuple(map(types.unliteral, args))  # or each constant would make a piece of its own
        if plain not in self.signatures:
            self._add(plain)
        name = self.dispatcher.py_func.__name__
        return make_concrete_template(name, name, [self.signatures[plain]]), parameters, plain, {}

    def key(self, args: Any) -> object:
        return self, tuple(args)

    def _add(self, args: tuple[Any, ...]) -> None:
        context = self.dispatcher.targetctx
        piece = self.files.load(("piece", args), context.codegen())
        if piece is None:
            piece, keeps = self._compile(args)
            if keeps:
                self.files.save(("piece", args), context.codegen(), piece)
        library = Unfinished(context.codegen(), piece.description.qualname)
        library._shared_module, library._finalized = llvm.parse_bitcode(piece.bitcode), True
        context.insert_user_function(self.key(args), piece.description, [library])
        self.signatures[args] = piece.signature

    def _compile(self, args: tuple[Any, ...]) -> tuple[Piece, bool]:
        """The piece, and whether another process could use it."""
        dispatcher, flags = self.dispatcher, Flags()
        dispatcher.targetdescr.options.parse_as_flags(flags, dispatcher.targetoptions)
        flags.no_compile = flags.no_cpython_wrapper = True
        contexts, function = (dispatcher.typingctx, dispatcher.targetctx), dispatcher.py_func
        library = Unfinished(dispatcher.targetctx.codegen(), function.__qualname__)
        result = compile_extra(*contexts, function, args, None, flags, {}, library)
        result.fndesc.typemap = result.fndesc.calltypes = None  # They are large, and not needed.
        bitcode = library._get_module_for_linking().as_bitcode()
        return Piece(result.signature, result.fndesc, bitcode), not library.has_dynamic_globals


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """The compiler makes many objects, and Python would search all of torch's again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
