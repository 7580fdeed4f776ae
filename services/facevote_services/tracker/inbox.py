"""The samples of one camera that wait for its turn."""

from collections import deque
from collections.abc import Callable

from facevote.wire.worker_messages import Sampled

_MOST_HELD = 2
"""Two samples can come within one round. A third means that analysis is behind, and the oldest is dropped."""
_STALE_S = 0.9
"""A sample that is older than this when its turn comes is dropped."""
_MOST_CARRIED = 6


class Inbox:
    def __init__(self, on_drop: Callable[[Sampled], None]) -> None:
        self._on_drop = on_drop
        self._held: deque[Sampled] = deque()
        self._left_over = False

    def __len__(self) -> int:
        return len(self._held)

    def clear(self) -> None:
        self._held.clear()

    def put(self, sampled: Sampled) -> None:
        self._held.append(sampled)
        self._left_over = False
        if len(self._held) > _MOST_HELD:
            self._on_drop(older := self._held.popleft())
            # Its frames still get their live boxes.
            self._held[0].passed[:0] = [*older.passed, (older.sample.frame, older.sample.time_s)][-_MOST_CARRIED:]

    def take(self, now_s: float, answers_due: bool) -> Sampled | None:
        """The oldest fresh sample. One that came with the last waits for that one's answers, until another comes."""
        while self._held and now_s - self._held[0].read_at_s > _STALE_S:
            self._on_drop(self._held.popleft())
        if not self._held or (self._left_over and answers_due):
            return None
        self._left_over = len(self._held) > 1
        return self._held.popleft()
