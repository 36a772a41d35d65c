"""Lossless integer packing: zigzag, seven bits a byte, a run of zeros as 0 and its length."""

import numpy as np

from hometown.arrays import Array
from hometown.kernels import inner_kernel

MOST_BYTES_PER_VALUE = 10
_STRIDE = 16
_LOW_63_BITS = (1 << 63) - 1


@inner_kernel
def _put(data: Array, at: int, value: np.uint64) -> int:
    while value >= 0x80:
        data[at] = value | np.uint64(0x80)
        value >>= np.uint64(7)
        at += 1
    data[at] = value
    return at + 1


@inner_kernel
def _are_zero(values: Array) -> bool:
    bits = 0
    for i in range(_STRIDE):
        bits |= values[i]
    return bits == 0


@inner_kernel
def pack(values: Array, data: Array, at: int) -> int:
    """Write the values at a position in `data`, and return where they end."""
    i = 0
    while i < len(values):
        value = values[i]
        at = _put(data, at, np.uint64((value << 1) ^ (value >> 63)))
        i += 1
        if value == 0:
            first = i
            # Whole channels are often empty.
            while i + _STRIDE <= len(values) and _are_zero(values[i : i + _STRIDE]):
                i += _STRIDE
            while i < len(values) and values[i] == 0:
                i += 1
            at = _put(data, at, np.uint64(i - first))
    return at


@inner_kernel
def unpack(data: Array, at: int, end: int, values: Array) -> int:
    """Fill `values`, which must be zero, from `data[at:end]`, and return where they end."""
    i, is_run = 0, False
    while (is_run or i < len(values)) and at < end:
        number, shift = np.int64(0), 0
        while data[at] >= 0x80 and at + 1 < end:
            number |= np.int64(data[at] & 0x7F) << shift
            shift += 7
            at += 1
        number |= np.int64(data[at]) << shift
        at += 1
        if is_run:
            i, is_run = i + max(int(number), 0), False
        else:
            values[i] = (number >> 1 & _LOW_63_BITS) ^ -(number & 1)
            i, is_run = i + 1, number == 0
    return at
