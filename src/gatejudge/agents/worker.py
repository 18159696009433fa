"""Run an agent on a thread of its own, which can be left behind."""

import asyncio
import contextvars
import ctypes
import inspect
import sys
import threading
import traceback
from collections.abc import AsyncIterator, Callable
from concurrent.futures import thread as thread_pools
from contextlib import suppress
from typing import Any

from gatejudge.agents.guard import Stopped

_UNWINDING_SECONDS = 0.2


class Worker:
    """A daemon thread, with one event loop for all the turns of a trial."""

    def __init__(self, job: Callable[["Worker"], None]) -> None:
        self._runner = asyncio.Runner()
        self._task: asyncio.Task[Any] | None = None
        self._at_work = True
        context = contextvars.copy_context()
        self._thread = threading.Thread(
            target=context.run, args=(self._work, job), name="gatejudge-agent", daemon=True
        )
        self._thread.start()

    def settle(self, returned: Any) -> Any:
        """Await what a function returned, and read a stream to its end: until then the agent has not run."""
        if inspect.isawaitable(returned) or inspect.isasyncgen(returned):
            returned = self._runner.run(self._awaited(returned))
        return _joined(list(returned)) if inspect.isgenerator(returned) else returned

    def dismiss(self) -> None:
        """Let the agent clean up; then interrupt it, so that it spends no more money or processor time."""
        if (task := self._task) is not None:
            with suppress(RuntimeError):  # Its loop has closed meanwhile.
                task.get_loop().call_soon_threadsafe(task.cancel)
        self._thread.join(_UNWINDING_SECONDS)
        _release_pool_threads()
        if self._thread.is_alive():
            self._interrupt()

    def _interrupt(self) -> None:
        frame = sys._current_frames().get(self._thread.ident or 0)
        # Half an import would break the other trials.
        importing = any("importlib" in each.f_code.co_filename for each, _ in traceback.walk_stack(frame))
        if self._at_work and not importing:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(self._thread.ident or 0), ctypes.py_object(Stopped)
            )

    def _work(self, job: Callable[["Worker"], None]) -> None:
        with suppress(Stopped):
            try:
                job(self)
            finally:
                self._at_work = False
                self._runner.close()

    async def _awaited(self, returned: Any) -> Any:
        self._task = asyncio.current_task()
        while inspect.isawaitable(returned):
            returned = await returned
        if isinstance(returned, AsyncIterator):
            return _joined([part async for part in returned])
        return returned


def _release_pool_threads() -> None:
    """At exit Python waits for every thread pool, even a daemon's. There is no public way to opt out."""
    awaited: Any = getattr(thread_pools, "_threads_queues", {})
    for reference in awaited.keyrefs() if awaited else ():
        if (thread := reference()) is not None and thread.daemon:
            awaited.pop(thread, None)


def _joined(parts: list[Any]) -> Any:
    return "".join(parts) if all(isinstance(part, str) for part in parts) else parts
