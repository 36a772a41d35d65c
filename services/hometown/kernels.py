"""Compiled loops over arrays.

Numba checks every signed index for being negative, which also keeps a loop from being vectorised.
So hot loops count from zero over a slice, or index with `uint64`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

CACHE_LINE_BYTES = 64
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a loop over arrays on first use, and keep the machine code on disk."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inner_kernel(function: _Function) -> _Function:
    """A step that only kernels call, and that makes no array.

    It need not count references to its arguments, which can cost more than its work.
    """
    return cast(_Function, numba.njit(_nrt=False, error_model="numpy")(function))


def _prefetch(_: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(first, arguments[1:]), cgutils.voidptr_t)
        to_read, keep_close, is_data = map(cgutils.int32_t, (0, 3, 1))
        shape = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, to_read, keep_close, is_data])

    return numba.void(array, numba.intp), generate


prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
"""In a kernel: start to load `array.flat[position]` into the cache. Any position is safe."""
