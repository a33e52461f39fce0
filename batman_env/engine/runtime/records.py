"""Records as classes, so that mypy checks the fields that compiled code reads.

Such a class is never instantiated: it describes a piece of memory.
"""

from typing import Annotated, Any, TypeAlias, get_type_hints

import numpy as np

Bool: TypeAlias = Annotated[bool, np.bool_]
Int8: TypeAlias = Annotated[int, np.int8]
Int32: TypeAlias = Annotated[int, np.int32]
Int64: TypeAlias = Annotated[int, np.int64]
Ints: TypeAlias = list[int]  # in truth an array: Annotated[Ints, np.int8, length]


def record_dtype(record: type) -> np.dtype:
    """The NumPy type of a class whose fields are `Annotated` with a type, and maybe a length."""
    hints: dict[str, Any] = get_type_hints(record, include_extras=True)
    return np.dtype([(name, *hint.__metadata__) for name, hint in hints.items()], align=True)
