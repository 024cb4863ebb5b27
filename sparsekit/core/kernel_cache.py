"""Machine code on disk, shared by processes. This extends private parts of numba's own cache."""

import hashlib
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from numbers import Number
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.extending import is_jitted

from sparsekit.core.jit import Deferred

_LONGEST_WAIT = 60  # Seconds. A process that was suspended while it compiled must not stop others.


class SharedCache(FunctionCache):  # type: ignore[misc]
    """What `cache=True` installs, with three gaps closed.

    Processes that miss at the same time take turns, so that all but the first find the code. An
    entry goes stale when the options, a callee or a constant change in another file, as they may
    in an upgrade; numba itself looks only at the kernel's own file. And a damaged entry is a miss.
    """

    def __init__(self, compiled: Any, options: object, on_miss: Callable[[], None]) -> None:
        super().__init__(compiled.py_func)
        self.source_stamp = self._impl.locator.get_source_stamp()
        self._cache_file: Any = _CheckedFiles(self._cache_file)
        # Looked up now, so that their absence shows at once.
        self._numba_key, self._numba_load = super()._index_key, super()._load_overload
        self._is_ours = compiled.__module__.startswith(("sparsekit.", "sparsekit_builtin."))
        self._lock_path = Path(self.cache_path, f"{self._impl.filename_base}.lock")
        self._kernel, self._compile = compiled, compiled.compile
        self._options, self._on_miss = options, on_miss
        self._turn = ExitStack()

    def compile(self, signature: Any) -> Any:
        """Load or compile. The lock that a miss takes is held until the code has been saved."""
        with global_compiler_lock, self._turn, _interrupt_kept(at_once=True):
            return self._compile(signature)

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (found := self._load(signature, context)) is not None:
            return found
        self._on_miss()
        with suppress(OSError, NotImplementedError):  # Without the lock, work is only repeated.
            self._turn.enter_context(_file_lock(self._lock_path))
        return self._load(signature, context)

    def _load(self, signature: Any, context: Any) -> Any:
        with _interrupt_kept(at_once=False):  # Code that is half loaded crashes the process.
            if not self._is_ours:
                return super().load_overload(signature, context)
            # numba would first import all that it needs to compile, which takes half a second.
            # Our own kernels use none of that, only its memory manager.
            rtsys.initialize(context)
            return self._numba_load(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # A full disk must not cost the solve.
            super().save_overload(signature, result)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        parts = repr([self._options, *_frozen_in(self._kernel, set())])
        return self._numba_key(signature, codegen), _digest(parts.encode())


class _CheckedFiles:
    """numba's index and data files, with a checksum: damaged machine code would crash."""

    def __init__(self, files: Any) -> None:
        self._load, self._save, self.flush = files.load, files.save, files.flush

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # Unpickling a damaged file raises errors of every type.
            stored_key, digest, code = self._load(key)
            if stored_key == key and digest == _digest(code):
                return pickle.loads(code)
        return None

    def save(self, key: Any, data: Any) -> None:
        code = dumps(data)
        entry = key, _digest(code), code
        try:
            self._save(key, entry)
        except Exception:  # The index cannot be read, so start a new one.
            self.flush()
            self._save(key, entry)


@contextmanager
def _interrupt_kept(*, at_once: bool) -> Iterator[None]:
    """Raise at the end what Ctrl-C raised in the block, since LLVM's callbacks swallow it."""
    handler, raised = signal.getsignal(signal.SIGINT), list[BaseException]()
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return

    def keep(number: int, frame: Any) -> None:
        try:
            handler(number, frame)
        except BaseException as interrupt:
            raised.append(interrupt)
            if at_once:
                raise

    signal.signal(signal.SIGINT, keep)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if raised:
            raise raised[0]


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _frozen_in(value: Any, seen: set[Any]) -> Iterator[object]:
    """Yield what machine code keeps of a value: for a kernel, the files and constants it uses."""
    if isinstance(value, Number | str):
        yield value
    elif isinstance(value, np.ndarray):
        yield value.tobytes()
    elif isinstance(value, tuple):
        for entry in value:
            yield from _frozen_in(entry, seen)
    elif isinstance(value, Deferred):
        yield from _frozen_in(value.compiled, seen)
    elif is_jitted(value) and value not in seen:
        seen.add(value)
        yield getattr(value._cache, "source_stamp", value.__code__.co_code)
        names, scope = list(_names_in(value.__code__)), value.py_func.__globals__
        modules = [vars(scope[name]) for name in names if isinstance(scope.get(name), ModuleType)]
        used = (each[name] for each in (scope, *modules) for name in names if name in each)
        yield from _frozen_in(tuple(used), seen)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


@cache
def _file_lock(path: Path) -> Any:
    from filelock import FileLock  # Late, since a warm start has no use for it.

    return FileLock(path, timeout=_LONGEST_WAIT)
