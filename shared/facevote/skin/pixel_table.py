"""Reads a text table of labelled pixels, as spreadsheets and scripts write them."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from facevote.errors import FacevoteError
from facevote.skin.samples import Samples

_CHANNELS = {"r": "r", "red": "r", "g": "g", "green": "g", "b": "b", "blue": "b"}
_LABEL_COLUMNS = {"label", "skin", "isskin", "class", "target", "y"}
_SKIN = {"1", "skin", "true", "yes"}
# 2 is the UCI Skin Segmentation table's word for non-skin.
_OTHER = {"0", "2", "-1", "nonskin", "notskin", "other", "false", "no"}
_CODES = {str(code): code for code in range(256)}
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #DIV/0!
_is_plain = re.compile(r"\d+([\t;, ])\d+\1\d+\1\w+", re.ASCII).fullmatch
_is_number = re.compile(r"[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?").fullmatch


def read_pixel_table(path: Path, lines: Sequence[str], order: str | None = None) -> Samples:
    """Read three channels and a label from each row. The header, or else `order`, says which channel is which."""
    if order not in (None, "rgb", "bgr"):
        raise FacevoteError(f"the order {order!r} is unknown; give rgb or bgr")
    rows = list(_rows(path, lines))
    first = next((at for at, (_, cells) in enumerate(rows) if sum(1 for cell in cells if _is_number(cell)) > 2), None)
    if first is None:
        raise FacevoteError(f"{path}: has no rows of pixels; give three whole numbers from 0 to 255 and a label a row")
    header = next((at for at, (_, cells) in enumerate(rows[:first]) if len(_channel_columns(cells)) > 2), None)
    names = None if header is None else rows[header][1]
    columns = _columns(path, names, order)
    width, channels, last = len(names) if names else 4, columns[:3], max(columns)
    pixels, labels = [], []
    for number, cells in rows[first if header is None else header + 1 :]:
        if cells == names:
            continue
        if not last < len(cells) <= width:
            raise FacevoteError(f"{path}, line {number}: does not have {width} values; correct the row")
        for column in channels:
            if (code := _CODES.get(_word(cells[column]))) is None:
                raise FacevoteError(f"{path}, line {number}: {cells[column]!r} is not a whole number from 0 to 255")
            pixels.append(code)
        label = _word(cells[columns[3]])
        if label not in _SKIN and label not in _OTHER:
            raise FacevoteError(
                f"{path}, line {number}: the label {cells[columns[3]]!r} is unknown; use 1 for skin and 0"
            )
        labels.append(label)
    if {"0", "2"} <= set(labels):
        raise FacevoteError(f"{path}: has both 0 and 2 as labels, so skin is unclear; use 1 for skin and 0")
    colours, skin = np.array(pixels, np.uint8).reshape(-1, 3), np.isin(labels, list(_SKIN))
    return Samples(colours[skin], colours[~skin], float(skin.mean()))


def _rows(path: Path, lines: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines, 1):
        if plain := _is_plain(line):  # Nearly every row is, and a CSV reader for each takes several times as long.
            yield number, line.split(plain[1])
            continue
        if _COMMENT.match(line):
            line = line.lstrip().removeprefix("#")
            if len(_channel_columns(re.split(r"[\s;,|]+", line))) < 3:  # NumPy writes its header as a comment
                continue
        delimiter = next((mark for mark in "\t;,|" if line.count(mark) > 2), None)
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if delimiter else line.split()
        except csv.Error as error:
            raise FacevoteError(f"{path}, line {number}: {error}; save the table again as CSV") from None
        cells = [cell.strip().strip('"') for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _word(cell: str) -> str:
    """A cell without the differences that do not matter: case, a decimal zero, a hyphen or space within a word."""
    if cell in _CODES:
        return cell
    if _is_number(cell):
        return f"{float(cell.replace(',', '.')):.9g}"
    return re.sub(r"(?<=[a-z])[-_ ](?=[a-z])", "", cell.lower())


def _channel_columns(names: Sequence[str]) -> list[tuple[str, int]]:
    return [(_CHANNELS[name.lower()], at) for at, name in enumerate(names) if name.lower() in _CHANNELS]


def _columns(path: Path, names: Sequence[str] | None, order: str | None) -> list[int]:
    """The columns of R, G, B and the label."""
    if names is None:
        if order is None:
            raise FacevoteError(f"{path}: no header names its R, G and B columns; give --order rgb or --order bgr")
        return [*(order.index(channel) for channel in "rgb"), 3]
    channels = _channel_columns(names)
    found = "".join(channel for channel, _ in channels)
    labels = [at for at, name in enumerate(names) if _word(name) in _LABEL_COLUMNS]
    if len(labels) > 1:  # beside another label, y is a position
        labels = [at for at in labels if _word(names[at]) != "y"]
    if sorted(found) != sorted("rgb") or len(labels) != 1:
        raise FacevoteError(f"{path}: its header is {', '.join(names)}; name one column each r, g, b and label")
    if order not in (None, found):
        raise FacevoteError(f"{path}: its header gives the order {found}, but --order is {order}; leave out --order")
    return [*(dict(channels)[channel] for channel in "rgb"), *labels]
