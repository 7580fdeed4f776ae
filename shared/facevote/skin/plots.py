"""ROC curves, and contour views of the colour cube. They need the `plot` extra."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from facevote.errors import FacevoteError
from facevote.media.whole_file import whole_file
from facevote.skin import grid
from facevote.skin.roc import Roc
from facevote.skin.samples import Samples
from facevote.skin.table import THRESHOLD, SkinTable
from facevote.vision.planes import Bytes

_FORMATS = ("png", "svg", "pdf")
_GREY, _RED_BLUE, _GREEN_MAGENTA = (
    np.array(axis) / np.linalg.norm(axis) for axis in ((1, 1, 1), (1, 0, -1), (-1, 2, -1))
)
# The axis that each view sums along, then the label and direction of its horizontal and vertical axes.
_VIEWS = (
    ("green–magenta", ("black to white", _GREY), ("blue to red", _RED_BLUE)),
    ("grey", ("blue to red", _RED_BLUE), ("magenta to green", _GREEN_MAGENTA)),
)
_ENCLOSED = (0.99, 0.95, 0.8, 0.5, 0.2)
_BINS = 96


def plot_roc(curves: Mapping[str, Roc], path: Path) -> None:
    figure = _figure(path, 5.5, 4.2)
    axes = figure.subplots()
    for name, roc in curves.items():
        label = f"{name}: equal error rate {roc.equal_error_rate:.1%}"
        axes.plot(100 * roc.false_positives, 100 * roc.found, label=label.replace("$", r"\$"))
    axes.plot([0, 100], [100, 0], ":", color="grey", linewidth=0.8)
    axes.set(xlabel="False positives, % of other pixels", ylabel="Skin found, %", xlim=(-1, 100), ylim=(0, 101))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right", fontsize="small")
    _save(figure, path)


def plot_samples(samples: Samples, path: Path) -> None:
    """The two classes, each summed along two axes of the RGB cube."""
    _plot_contours({"Skin": samples.skin, "Non-skin": samples.other}, path)


def plot_table(table: SkinTable, path: Path) -> None:
    """The same views of the colours that a table calls skin."""
    cube = (np.indices((64, 64, 64)).reshape(3, -1).T * 4 + 2).astype(np.uint8)
    skin = cube[table.likelihood(grid.planes_of(cube))[:, 0] >= THRESHOLD]
    if not len(skin):
        raise FacevoteError("the skin table calls no colour skin; train it with a lower threshold or a higher prior")
    _plot_contours({"Colours called skin": skin}, path)


def _plot_contours(classes: Mapping[str, Bytes], path: Path) -> None:
    figure = _figure(path, 8, 3.3 * len(classes))
    for row, (name, colours) in zip(figure.subplots(len(classes), 2, squeeze=False), classes.items(), strict=True):
        for axes, (along, (x_name, x), (y_name, y)) in zip(row, _VIEWS, strict=True):
            limits = [(255 * axis.clip(max=0).sum() - 8, 255 * axis.clip(min=0).sum() + 8) for axis in (x, y)]
            counts = np.histogram2d(colours @ x, colours @ y, _BINS, limits)[0]
            density = cv2.GaussianBlur(counts.T, (0, 0), 1)
            ranked = np.sort(density, axis=None)[::-1]
            levels = np.unique(ranked[np.searchsorted(ranked.cumsum() / ranked.sum(), _ENCLOSED)])
            axes.contour(density, levels, extent=np.ravel(limits), origin="lower", cmap="copper_r", norm="log")
            axes.set(title=f"{name}, along the {along} axis", xlabel=x_name, ylabel=y_name)
    _save(figure, path)


def _figure(path: Path, width_in: float, height_in: float) -> Any:
    if path.suffix[1:].lower() not in _FORMATS:
        raise FacevoteError(f"{path}: a plot cannot have this suffix; use one of {', '.join(_FORMATS)}")
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise FacevoteError("plots need matplotlib; run `pip install matplotlib`") from None
    return Figure((width_in, height_in), dpi=90, layout="constrained")


def _save(figure: Any, path: Path) -> None:
    with whole_file(path) as partial:
        figure.savefig(partial, format=path.suffix[1:].lower())
