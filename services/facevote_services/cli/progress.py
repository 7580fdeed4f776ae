"""Working through a batch of files at a terminal: progress, a line for each failure, signals and the exit status."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby
from typing import TYPE_CHECKING, TypeVar

import typer

from facevote.errors import FacevoteError
from facevote.files.batch import Batch, Item
from facevote.files.threads import in_parallel
from facevote.media.address import parse_source

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

Result = TypeVar("Result")


class Progress:
    """A bar on standard error, if that is a terminal and the work is more than one photo."""

    def __init__(self, batch: Batch, *, streaming: bool = False) -> None:
        """`streaming` says that results pour out on standard output, which a bar on the same screen would garble."""
        self._batch, self._done, self._failed = batch, 0, False
        self._bar: Bar | None = None
        lengthy = len(batch.items) > 1 or not all(item.photo for item in batch.items)
        if lengthy and sys.stderr.isatty() and not (streaming and sys.stdout.isatty()):
            self._bar = _make_bar()
            self._task = self._bar.add_task("", total=len(batch.items))

    def show(self, share: float) -> None:
        """This share of the file in hand is done."""
        if self._bar:
            self._bar.update(self._task, completed=self._done + share)

    def say(self, line: str) -> None:
        """A line of results for a person to read."""
        if self._bar and sys.stdout.isatty():
            self._bar.console.out(line, highlight=False)
        else:
            write_out(f"{line}\n".encode(sys.stdout.encoding, "backslashreplace"))

    def sum_up(self, item: Item, outcome: str) -> None:
        self.say(f"{item.source}: {outcome}" + (f"; wrote {parse_source(item.output)}" if item.output else ""))

    def run(
        self,
        photo: Callable[[Item], Result],
        report: Callable[[Item, Result], None],
        video: Callable[[Item], None],
    ) -> None:
        """Do every file in order, and exit. `photo` runs on every core, and its results go to `report`."""
        for source in self._batch.skipped:
            self._warn(f"{source}: skipped, as it is not a photo or video")
        for error in self._batch.errors:
            self._fail(error)
        with ExitStack() as stack:
            _unwind_on_signals()
            if self._bar:
                stack.enter_context(self._bar)
            for photos, items in groupby(self._batch.items, lambda item: item.photo):
                if photos:
                    with closing(in_parallel(photo, items)) as results:
                        for item, result in results:
                            with self._working_on(item):
                                report(item, result.result())
                else:
                    for item in items:
                        with self._working_on(item):
                            video(item)
        raise typer.Exit(int(self._failed))

    @contextmanager
    def _working_on(self, item: Item) -> Iterator[None]:
        if self._bar:
            self._bar.update(self._task, description=str(item.source)[-40:], completed=self._done)
        try:
            yield
        except FacevoteError as error:
            self._fail(error)
        except MemoryError:
            self._fail(item.source.error("there is not enough memory for it; scale it down"))
        self._done += 1

    def _fail(self, error: FacevoteError) -> None:
        self._failed = True
        self._warn(str(error))

    def _warn(self, text: str) -> None:
        if self._bar:
            self._bar.console.out(f"facevote: {text}", highlight=False)
        else:
            print(f"facevote: {text}", file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"


def write_out(data: bytes) -> None:
    """Write to standard output at once. If nobody reads it any more, the command ends quietly."""
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes again on exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(141)  # What a shell reports for SIGPIPE.
        sys.exit(f"facevote: the results cannot be written: {str(error.strerror).lower()}; check where they go")


def _unwind_on_signals() -> None:
    """End by an exception, so that unfinished files are removed. A second signal must not cut that short."""
    named = (getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name))
    numbers = [number for number in named if signal.getsignal(number) != signal.SIG_IGN]

    def stop(number: int, _: object) -> None:
        for other in numbers:
            signal.signal(other, signal.SIG_IGN)
        sys.exit(128 + number)

    for number in numbers:
        signal.signal(number, stop)


def _make_bar() -> "Bar":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        refresh_per_second=4,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
