"""Asynchronous voting: each cue's latest opinion of a track counts for less as the frame that it saw grows old."""

import math
from typing import Literal, NamedTuple

from facevote.faces import Votes

Cue = Literal["template", "verifier", "skin", "shape"]

HALF_LIFE_S: dict[Cue, float] = {"template": 2.0, "verifier": 2.0, "skin": 1.0, "shape": 0.5}
_ABSTAINS_AFTER_HALF_LIVES = 3


class Vote(NamedTuple):
    log_odds: float
    frame_time_s: float


class Ballot:
    """The votes on one track."""

    __slots__ = ("_votes",)

    def __init__(self) -> None:
        self._votes: dict[Cue, Vote] = {}

    def cast(self, cue: Cue, vote: Vote) -> None:
        # Pools answer out of order. A late answer about an older frame does not replace a newer one.
        if cue not in self._votes or self._votes[cue].frame_time_s <= vote.frame_time_s:
            self._votes[cue] = vote

    def withdraw(self, cue: Cue) -> None:
        self._votes.pop(cue, None)

    def age_s(self, cue: Cue, now_s: float) -> float:
        return now_s - self._votes[cue].frame_time_s if cue in self._votes else math.inf

    def faded(self, cue: Cue, now_s: float) -> float | None:
        """The cue's log-odds as of now, or None if it abstains."""
        if (vote := self._votes.get(cue)) is None:
            return None
        half_lives = max(now_s - vote.frame_time_s, 0) / HALF_LIFE_S[cue]
        return vote.log_odds * 0.5**half_lives if half_lives < _ABSTAINS_AFTER_HALF_LIVES else None

    def tally(self, now_s: float) -> float:
        return sum([self.faded(cue, now_s) or 0.0 for cue in self._votes])

    def report(self, now_s: float) -> Votes:
        faded = (self.faded(cue, now_s) for cue in HALF_LIFE_S)
        return Votes(*[None if log_odds is None else round(100 * log_odds) / 100 for log_odds in faded])
