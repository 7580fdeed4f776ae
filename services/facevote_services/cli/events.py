"""`facevote events`: follow a service's events, or export its history."""

import signal
import sys
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from typing import Annotated, get_args

import msgspec
import typer

from facevote.errors import FacevoteError
from facevote.events import Event, EventType
from facevote.wire.public import MAX_SEQ
from facevote_services.cli.connection import DEFAULT_URL, DataDir, Token, Url

app = typer.Typer()


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


@app.command()
def events(
    url: Url = DEFAULT_URL,
    since: Annotated[
        int | None,
        typer.Option(min=0, max=MAX_SEQ, metavar="SEQ", help="Start after this seq; 0 replays the whole log."),
    ] = None,
    camera: Annotated[list[str] | None, typer.Option(help="Only this camera. Repeat it for more.")] = None,
    types: Annotated[list[str] | None, typer.Option("--type", help="Only this type, such as face.appeared.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    export: Annotated[Format | None, typer.Option(help="Print the stored history in this format, and exit.")] = None,
    start: Annotated[
        str | None, typer.Option("--from", help="With --export: from this ISO date or time, local unless it says.")
    ] = None,
    until: Annotated[str | None, typer.Option(help="With --export: up to this date or time.")] = None,
    token: Token = None,
    data_dir: DataDir = None,
) -> None:
    """Print a running service's events as they happen. It resumes by itself if the service restarts."""
    from facevote.client import Service, Subscription

    if unknown := set(types or ()) - set(get_args(EventType)):
        raise FacevoteError(f"--type: no type is {unknown.pop()!r}; they are {', '.join(get_args(EventType))}")
    if (start or until) and not export:
        raise FacevoteError("--from and --until select stored history; add --export jsonl or --export csv")
    # End quietly when the reader does, as in `facevote events | head`.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    service = Service(url, token, data_dir)
    if camera:
        # Not an error: a removed camera has its history, and another may be added later.
        present = {one["name"] for one in service.request("GET", "/api/cameras")["cameras"]}
        for name in sorted(set(camera) - present):
            print(f"facevote: no camera is named {name!r} now; see `facevote camera list`", file=sys.stderr)
    if export:
        period = {"from": _moment("--from", start), "until": _moment("--until", until)}
        sys.stdout.buffer.writelines(
            service.lines("/api/events/export", format=export, since=since, camera=camera, type=types, **period)
        )
        return
    with Subscription(service, since, camera) as subscription, suppress(KeyboardInterrupt):
        for event in subscription:
            if not types or event.type in types:
                typer.echo(msgspec.json.encode(event) if json else describe(event))


def describe(event: Event) -> str:
    """An event as one line for a person, in local time."""
    details = [
        f"track {event.track}" if event.track is not None else None,
        f"zone {event.zone}" if event.zone else None,
        f"score {event.face.score:.2f}" if event.face and event.type == "face.appeared" else None,
        f"after {event.duration_s:.1f} s" if event.duration_s and event.type.endswith(".left") else None,
        "stationary" if event.stationary else None,
        event.reason,
    ]
    when = f"{event.time.astimezone():%Y-%m-%d %H:%M:%S}"
    return f"{event.seq:>6}  {when}  {event.camera}  {event.type:<14}  {', '.join(filter(None, details))}".rstrip()


def _moment(option: str, text: str | None) -> str | None:
    try:
        return text and datetime.fromisoformat(text).astimezone().isoformat()
    except (ValueError, OverflowError):
        raise FacevoteError(f"{option}: write a date or time like 2027-01-31 or 2027-01-31T18:30") from None
