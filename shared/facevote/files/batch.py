"""From the paths that a user typed to the files to work on, each with the place of its output."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from facevote.errors import FacevoteError, SourceError
from facevote.files.listing import files_in, identity
from facevote.media.address import Source, parse_source
from facevote.media.containers import CONTAINERS, container_for
from facevote.media.photo import is_photo
from facevote.media.photo_writer import PHOTO_FORMATS, check_photo_name
from facevote.media.whole_file import check_free, refusal

_MEDIA_SUFFIXES = {*PHOTO_FORMATS, *CONTAINERS, ".heic", ".heif", ".mpeg", ".m2ts", ".3gp", ".flv", ".264", ".265"}


@dataclass(frozen=True, slots=True)
class Item:
    name: str
    """The path as it was typed."""
    source: Source
    photo: bool
    output: Path | None = None
    overwrite: bool = False

    @property
    def path(self) -> Path:
        return Path(self.source.target)


@dataclass(slots=True)
class Batch:
    items: list[Item] = field(default_factory=list)
    errors: list[FacevoteError] = field(default_factory=list)
    skipped: list[Source] = field(default_factory=list)
    """What lies in a folder and neither is nor claims to be a photo or video."""


def plan_batch(paths: Sequence[str], output: str | None = None, *, overwrite: bool = False) -> Batch:
    """`output` names a file for a single file, and otherwise a folder, which mirrors the folders that are read."""
    batch = Batch()
    place = None if output is None else _output_path(output)
    found: list[tuple[str, Path]] = []
    for text in paths:
        try:
            path = Path(_file_source(text).target)
            if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on long names and closed folders
                found.append((text, Path(path.name)))
            elif inside := list(_walk(path, place, batch)):
                above = Path(path.resolve().name if len(paths) > 1 else "")
                found += [(str(file), above / file.relative_to(path)) for file in inside]
            else:
                raise refusal(path, "the folder holds no photo or video; check the path")
        except FacevoteError as error:
            batch.errors.append(error)
    if place is None or output is None:
        batch.items = [Item(name, source := _file_source(name), is_photo(source.target)) for name, _ in found]
        return batch

    single = [name for name, _ in found] == list(paths) and len(paths) == 1
    into_folder = not single or os.path.isdir(place) or output.endswith(("/", os.sep))  # noqa: PTH112
    if into_folder and found and os.path.isfile(place):  # noqa: PTH113
        raise refusal(place, "it is a file, but the output of several files or a folder is a folder; name one")
    inputs = {identity(Path(_file_source(name).target)) for name, _ in found} - {None}
    taken: set[str] = set()
    for name, relative in found:
        source = _file_source(name)
        photo = is_photo(source.target)
        try:
            if not photo:
                _open_as_video(source)
            target = _free_name(place / relative, photo, taken) if into_folder else place
            (check_photo_name if photo else container_for)(target)
            if identity(target) in inputs:
                raise refusal(target, "it is also an input, and would be lost; choose another output")
            check_free(target, overwrite=overwrite)
            if into_folder:
                target.parent.mkdir(parents=True, exist_ok=True)
            batch.items.append(Item(name, source, photo, target, overwrite))
        except FacevoteError as error:
            batch.errors.append(error)
        except OSError as error:
            batch.errors.append(refusal(target, f"it cannot be written: {str(error.strerror).lower()}; check the path"))
    return batch


def _file_source(text: str) -> Source:
    source = parse_source(Path(text) if os.path.lexists(text) else text)
    if source.live:
        raise source.error("this command takes files; use `facevote run` for a camera")
    return source


def _output_path(text: str) -> Path:
    # An output need not exist, and `001` is a folder's name here and no camera's index.
    return Path((_file_source(text) if "://" in text or not text else parse_source(Path(text))).target)


def _walk(folder: Path, output: Path | None, batch: Batch) -> Iterator[Path]:
    """Its photos and videos, without the output of an earlier run."""
    for path in files_in(folder, output, batch.errors.append):
        if path.suffix.lower() in _MEDIA_SUFFIXES or is_photo(path) or _is_video(path):
            yield path
        else:
            batch.skipped.append(parse_source(path))


def _open_as_video(source: Source) -> None:
    from facevote.media.video import Video  # A batch of photos never pays for FFmpeg's import.

    Video(source).close()


def _is_video(path: Path) -> bool:
    try:
        _open_as_video(parse_source(path))
    except SourceError:
        return False
    return True


def _free_name(path: Path, photo: bool, taken: set[str]) -> Path:
    """A name that can be written and that no other output has, even where the file system ignores case."""
    if path.suffix.lower() not in (PHOTO_FORMATS if photo else CONTAINERS):
        path = path.with_name(path.name + (".jpg" if photo else ".mp4"))
    free, number = path, 1
    while str(free).casefold() in taken:
        number += 1
        free = path.with_stem(f"{path.stem}-{number}")
    taken.add(str(free).casefold())
    return free
