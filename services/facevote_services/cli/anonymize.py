"""`facevote anonymize`: a copy of a photo, a video or a folder with the faces hidden."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from facevote.files.batch import Item

app = typer.Typer()


@app.command()
def anonymize(
    source: Annotated[str, Argument(metavar="INPUT", help="A photo, a video, or a folder of them.")],
    output: Annotated[str, Argument(metavar="OUTPUT", help="The file to write, or a folder.")],
    effect: Annotated[Literal["blur", "pixelate", "solid"], Option(help="How faces are hidden.")] = "blur",
    audio: Annotated[bool, Option(help="Keep the sound. A voice can give a person away.")] = True,
    min_score: Annotated[
        float | None, Option(metavar="S", help="The score from which something is hidden, from 0 to 1. Default: 0.3.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace outputs that exist.")] = False,
) -> None:
    """Write a copy of a photo, video or folder with its faces hidden."""
    from facevote.files.batch import plan_batch
    from facevote.files.photos import anonymize_photo
    from facevote.files.sightings import Finder
    from facevote.profiles import use_one_thread
    from facevote_services.cli.progress import Progress, counted

    use_one_thread()
    finder = Finder(min_score)
    progress = Progress(plan_batch([source], output, overwrite=overwrite))

    def report_photo(item: "Item", faces: int) -> None:
        progress.sum_up(item, f"hid {counted(faces, 'face')}" if faces else "found no face to hide")

    def hide_in_video(item: "Item") -> None:
        from facevote.files.anonymous_video import anonymize_video

        frames, hidden = anonymize_video(item, finder, effect, audio=audio, progress=progress.show)
        found = f"hid faces in {hidden} of" if hidden else "found no face to hide in"
        progress.sum_up(item, f"{found} {counted(frames, 'frame')}")

    progress.run(lambda item: anonymize_photo(item, finder, effect), report_photo, hide_in_video)
