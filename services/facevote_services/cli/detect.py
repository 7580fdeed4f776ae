"""`facevote detect`: the faces in photos and videos."""

import os
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from facevote.faces import FrameFaces
    from facevote.files.batch import Item

app = typer.Typer()

_LISTED_FACES = 5


@app.command()
def detect(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Photos, videos, or folders of them.")],
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for every photo or frame.")] = False,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="PATH", help="Write a copy with the faces marked: a file, or a folder."),
    ] = None,
    profile: Annotated[Literal["default", "classic"], Option(help="The networks, or the paper's method.")] = "default",
    min_face: Annotated[
        int | None,
        Option(metavar="PX", help="The smallest face. Default: 10 in a photo, a thirtieth of a video's shorter side."),
    ] = None,
    min_score: Annotated[float | None, Option(metavar="S", help="The lowest score to report, from 0 to 1.")] = None,
    audio: Annotated[bool, Option(help="Keep the sound in a marked video.")] = True,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace outputs that exist.")] = False,
) -> None:
    """Find the faces in photos and videos."""
    from facevote.files.batch import plan_batch
    from facevote.files.photos import detect_photo
    from facevote.files.search import Search
    from facevote.profiles import use_one_thread
    from facevote_services.cli.progress import Progress, counted

    use_one_thread()
    search = Search(profile, min_face, min_score)
    progress = Progress(plan_batch(paths, output, overwrite=overwrite), streaming=as_json)

    def report_photo(item: "Item", found: "FrameFaces") -> None:
        if as_json:
            _print_json(item, found)
            return
        progress.sum_up(item, counted(len(found.faces), "face"))
        for face in found.faces[:_LISTED_FACES]:
            progress.say("  {2:.0f}x{3:.0f} at ({0:.0f}, {1:.0f}), score {4:.2f}".format(*face.box, face.score))
        if len(found.faces) > _LISTED_FACES:
            progress.say(f"  and {len(found.faces) - _LISTED_FACES} more; --json lists them all")

    def track(item: "Item") -> None:
        from facevote.files.videos import track_video

        tracks: set[int | None] = set()
        frames = with_faces = most = 0
        with closing(track_video(item, search, audio=audio, progress=progress.show)) as results:
            for found in results:
                if as_json:
                    _print_json(item, found)
                else:
                    tracks.update(face.track for face in found.faces)
                    frames, with_faces = frames + 1, with_faces + bool(found.faces)
                    most = max(most, len(found.faces))
        if not as_json:
            seen = f", faces in {with_faces}, at most {most} at once" if tracks else ""
            progress.sum_up(item, f"{counted(len(tracks), 'track')} in {counted(frames, 'frame')}{seen}")

    progress.run(lambda item: detect_photo(item, search), report_photo, track)


def _print_json(item: "Item", found: "FrameFaces") -> None:
    import msgspec

    from facevote_services.cli.progress import write_out

    # A file's name need not be valid Unicode, but JSON must be.
    source = os.fsencode(item.name).decode(errors="backslashreplace")
    write_out(msgspec.json.encode({"source": source} | msgspec.structs.asdict(found)) + b"\n")
