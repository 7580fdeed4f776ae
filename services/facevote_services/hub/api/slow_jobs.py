"""Running a request's slow work off the event loop, with a short queue."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

from fastapi import HTTPException

Result = TypeVar("Result")


class SlowJobs:
    """Runs `at_once` jobs at a time. Past `admitted` requests, counting those, it refuses with 429."""

    def __init__(self, what: str, at_once: int, admitted: int) -> None:
        self._what, self._places = what, admitted
        self._turns = threading.Semaphore(at_once)

    @contextmanager
    def place(self) -> Iterator[None]:
        if not self._places:
            raise HTTPException(429, f"too many {self._what} are waiting; try again soon", {"Retry-After": "1"})
        self._places -= 1
        try:
            yield
        finally:
            self._places += 1

    async def run(self, job: Callable[[], Result]) -> Result:
        future: Future[Result] = Future()

        def work() -> None:
            with self._turns:
                if future.set_running_or_notify_cancel():
                    try:
                        future.set_result(job())
                    except Exception as error:
                        future.set_exception(error)

        # Not an executor: its threads would keep a stopping hub waiting for a camera that never answers.
        threading.Thread(target=work, name=self._what, daemon=True).start()
        return await asyncio.wrap_future(future)
