"""How kernels are compiled and cached. Without numba the same source runs as plain Python."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ik_som_ros.files import cache_folder

Function = Callable[..., Any]
_LOG = logging.getLogger("ik_som_ros")

try:
    import numba
except ImportError:
    COMPILED = False
    _LOG.warning(
        "numba is missing, so solving is hundreds of times slower. Install it with: ik-som install-extras"
    )
else:
    COMPILED = not numba.config.DISABLE_JIT

# Nothing is allocated, so no reference counts. Of fast-math only fused multiply-add: NaN checks must hold.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}
_PRIVATE: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def _cache_path() -> Path:
    # numba's cache overlooks edits to a callee in another file, so the folder is named after all the sources.
    # It belongs to the user, so a read-only install still compiles only once.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    digest = hashlib.sha256(sources + repr(numba.config.BOUNDSCHECK).encode()).hexdigest()
    return cache_folder() / "kernels" / digest[:16]


_CACHE = str(_cache_path()) if COMPILED else ""


def kernel(function: Function, *, nogil: bool = False) -> Function:
    """Compile, and cache on disk, a function that Python calls."""
    if not COMPILED:
        return function
    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _CACHE
    try:
        return numba.njit(function, cache=True, nogil=nogil, no_cfunc_wrapper=True, **_OPTIONS)
    finally:
        numba.config.CACHE_DIR = usual


def long_kernel(function: Function) -> Function:
    """A kernel that lets other threads run meanwhile."""
    return kernel(function, nogil=True)


def part(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(function, forceinline=False, **_PRIVATE) if COMPILED else function


def inlined(function: Function) -> Function:
    """A part that is always inlined, so that its constant arguments unroll its loops."""
    return numba.njit(function, forceinline=True, **_PRIVATE) if COMPILED else function


def spliced(function: Function) -> Function:
    """A part that numba pastes into its caller.

    numba optimises each part again together with all that it calls, so pasting shortens the first compile.
    """
    return numba.njit(function, inline="always", **_PRIVATE) if COMPILED else function


def entry_point(function: Any, *example: Any, last_optional: bool = False) -> Function:
    """The kernel's code for arguments typed like ``example``, without numba's type look-up on each call.

    Nothing then checks the arrays' types: the caller must fix them.
    """
    if not COMPILED:
        return function
    if not any(Path(_CACHE).glob("*/requests.*.nbi")):
        _LOG.warning("compiling the solver, which takes about 20 s, once")
    *first, last = map(numba.typeof, example)
    return function.compile((*first, numba.optional(last) if last_optional else last))


def _scratch_on_heap(dtype: np.dtype[Any]) -> Any:
    return np.zeros(1, dtype)[0]


def _scratch_on_stack(_typing: Any, dtype: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, _arguments: Any) -> Any:
        with builder.goto_entry_block():
            memory = builder.alloca(context.get_data_type(signature.return_type))
        memory.align = 64
        return memory

    return dtype.dtype(dtype), generate


# scratch(dtype): one uninitialised record that lasts until the calling kernel returns.
scratch: Function = numba.extending.intrinsic(_scratch_on_stack) if COMPILED else _scratch_on_heap
