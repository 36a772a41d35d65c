"""Compiled loops over arrays.

Numba checks every signed index for being negative, which also keeps a loop from being vectorised.
So hot loops count from zero over a slice, or index with `uint64`.

This file alone uses numba's private API, for which `pyproject.toml` pins numba and llvmlite.
"""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import caching, cgutils
from numba.extending import intrinsic, is_jitted

CACHE_LINE_BYTES = 64
_Function = TypeVar("_Function", bound=Callable[..., Any])
_OWN_SOURCE = Path(__file__).read_bytes()


def kernel(function: _Function) -> _Function:
    """Compile a loop over arrays on first use, and keep the machine code on disk."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # No folder can be written to, so each process compiles.
        compiled._cache = _Cache(function)
    return cast(_Function, compiled)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba watches only a kernel's own file, but compiles in what it takes from others."""

    def _index_key(self, *target: Any) -> Any:
        inputs = b"".join(_compiled_in(self._py_func.__code__, self._py_func.__globals__))
        return super()._index_key(*target), hashlib.sha256(_OWN_SOURCE + inputs).hexdigest()


def _compiled_in(value: Any, scope: dict[str, Any]) -> Iterator[bytes]:
    """The code of a kernel and of all that it calls, and the constants that they read."""
    if is_jitted(value):
        yield pickle.dumps(value.py_func.__defaults__)
        yield from _compiled_in(value.py_func.__code__, value.py_func.__globals__)
    elif isinstance(value, CodeType):
        yield value.co_code + " ".join(value.co_names).encode()
        modules = [scope[n] for n in value.co_names if isinstance(scope.get(n), ModuleType)]
        scopes = [scope, *(vars(each) for each in modules if each.__name__ != "numpy")]
        for used in (*value.co_consts, *(s.get(name) for s in scopes for name in value.co_names)):
            yield from _compiled_in(used, scope)
    elif not (callable(value) or isinstance(value, ModuleType)):
        yield pickle.dumps(value)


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
