"""Hashes of ids and words. Models, records and topics store them, so they never change."""

import numpy as np
import polars as pl

from hometown.arrays import Array, Ragged
from hometown.kernels import inner_kernel, kernel

EMPTY_STATE = np.uint64(0xCBF29CE484222325)


@inner_kernel
def absorb(state: np.uint64, byte: np.uint8) -> np.uint64:
    """One step of 64-bit FNV-1a."""
    return (state ^ np.uint64(byte)) * np.uint64(0x100000001B3)


@inner_kernel
def finish(state: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser, so that any few bits of a hash spread evenly."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@inner_kernel
def hash_span(data: Array, start: int, stop: int) -> np.uint64:
    state = EMPTY_STATE
    for i in range(np.uint64(start), np.uint64(stop)):
        state = absorb(state, data[i])
    return finish(state)


@kernel
def _hash_each(data: Array, bounds: Array) -> Array:
    hashes = np.empty(len(bounds) - 1, np.uint64)
    for i in range(len(hashes)):
        hashes[i] = hash_span(data, bounds[i], bounds[i + 1])
    return hashes


def hash_bytes(strings: Ragged) -> Array:
    return _hash_each(strings.values, strings.bounds)


def user_keys(user_ids: pl.Series) -> Array:
    """The uint64 that stands for each user. Ids that differ in any way are different users."""
    return hash_bytes(Ragged.from_strings(user_ids))


def account_keys(names: pl.Series) -> Array:
    """The uint64 that a mention of each name gives. People type handles in any case."""
    return user_keys(names.str.to_lowercase())


def pair_keys(first: Array, second: Array) -> Array:
    """One uint64 for each ordered pair of hashes."""
    mixed: Array = first * np.uint64(0x9E3779B97F4A7C15) + second.astype(np.uint64)
    return mixed
