"""Calls from Python into compiled code, which is compiled once and kept on disk."""

import contextlib
import functools
import hashlib
import os
import stat
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import filelock
import numba
import platformdirs
from numba._dispatcher import compute_fingerprint
from numba.core.registry import cpu_target

from .jit import OPTIONS

P = ParamSpec("P")
R = TypeVar("R")

_loaded: dict[tuple[object, bytes], Callable[..., Any]] = {}
_loading = threading.Lock()  # numba's cache directory is a global setting


def call(function: Callable[P, R], *arguments: P.args, **keywords: P.kwargs) -> R:
    """Call `function` as machine code, without the GIL."""
    return compiled(function, *arguments)(*arguments, **keywords)


def compiled(function: Callable[P, R], *examples: Any) -> Callable[P, R]:
    """`function` as machine code for arguments of the examples' types: for repeated calls."""
    key = function, compute_fingerprint(examples)  # as numba dispatches: far quicker than `typeof`
    with _loading:
        if key not in _loaded:
            _loaded[key] = _load(function, tuple(map(numba.typeof, examples)))
        return _loaded[key]


def unchecked(function: Callable[P, R], *examples: Any) -> Callable[P, R]:
    """`compiled`, less the look at each call's types, which takes microseconds. They must match."""
    dispatcher: Any = compiled(function, *examples)
    (only,) = dispatcher.overloads.values()
    entry_point: Callable[P, R] = only.entry_point
    return entry_point


def _load(function: Callable[..., Any], signature: tuple[Any, ...]) -> Any:
    # A folder to each signature and processor: processes that save different ones into one
    # index can swap their machine code.
    processor = cpu_target.target_context.codegen().magic_tuple()
    key = _digest(f"{function.__module__} {signature} {processor}".encode())
    folder = _root() / f"{function.__name__}-{key}"
    folder.mkdir(exist_ok=True)
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher = numba.njit(**OPTIONS, cache=True, nogil=True)(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    with filelock.FileLock(folder / "lock"):
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


@functools.cache
def source_digest() -> str:
    """Of the whole core. numba notices a change only in the file of the function that it calls."""
    sources = sorted(Path(__file__).parent.rglob("*.py"), key=Path.as_posix)
    return _digest("".join(source.read_text("utf-8") for source in sources).encode())


@functools.cache
def _root() -> Path:
    key = _digest(f"{source_digest()} {numba.__version__} {sys.version}".encode())
    usual = os.environ.get("LINKSWEEP_CACHE") or platformdirs.user_cache_dir("linksweep")
    for base in (lambda: usual, _on_this_node):  # some nodes mount the home folder read-only
        with contextlib.suppress(OSError):
            root = Path(base(), key)
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=root).close()
            return root
    return Path(_temporary_root().name)


def _on_this_node() -> Path:
    """Whoever can write to a cache can run code as its user, so it must be ours alone."""
    user = getattr(os, "getuid", int)()
    folder = Path(tempfile.gettempdir(), f"linksweep-cache-{user}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if (status.st_uid, status.st_mode) != (user, stat.S_IFDIR | 0o700):
        raise PermissionError(folder)
    return folder


@functools.cache
def _temporary_root() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="linksweep-")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
