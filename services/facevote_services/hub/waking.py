"""Waking every task that waits for a change."""

import asyncio
from contextlib import suppress


class Signal:
    """An event that resets itself. A waiter checks its own condition first, and again after each wait."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def notify(self) -> None:
        self._event.set()
        self._event.clear()

    async def wait(self, timeout_s: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self._event.wait()
