"""Compile a function that only other compiled code calls as a piece: LLVM's code, not yet finished.

Numba would optimise every function with all that it calls, make machine code of it, and wrap it
for Python. The rules call each other eight deep, so that took most of the first run. A piece
skips these steps, and the function that Python calls takes them once for all its pieces.

This uses parts of Numba that are not public. Without them, all is compiled in the slow way.
"""

import contextlib
import gc
from collections.abc import Iterator
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba import types

try:
    from numba.core.codegen import CPUCodeLibrary
    from numba.core.compiler import Flags, compile_extra
    from numba.core.dispatcher import Dispatcher, _FunctionCompiler
    from numba.core.typing import make_concrete_template

    _NEEDED = (
        CPUCodeLibrary._optimize_final_module,
        CPUCodeLibrary._finalize_final_module,
        CPUCodeLibrary._finalize_dynamic_globals,
        CPUCodeLibrary._get_module_for_linking,
        Dispatcher.get_call_template,
        Dispatcher.get_overload,
        _FunctionCompiler.fold_argument_types,
        Flags.no_compile,
    )
    KNOWS_NUMBA = True
except (ImportError, AttributeError):
    CPUCodeLibrary, KNOWS_NUMBA = object, False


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

    def __init__(self, dispatcher: Any, cache: Any) -> None:
        self.dispatcher, self.cache = dispatcher, cache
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
        piece = self.cache.load(("piece", args), context.codegen())
        if piece is None:
            piece, keeps = self._compile(args)
            if keeps:
                self.cache.save(("piece", args), context.codegen(), piece)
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
