"""`facevote skin`: train, measure, draw and apply skin-colour models."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from facevote.errors import FacevoteError

if TYPE_CHECKING:
    from facevote.skin.folders import PhotoSet
    from facevote.skin.samples import Samples
    from facevote.skin.table import SkinTable

app = typer.Typer(name="skin", help="Train, measure, draw and apply skin-colour models.")
screen = typer.Typer(name="screen", help="Sort whole photos into two classes by their skin.")
app.add_typer(screen)

_DATA = "Labelled pixels"
Photos = Annotated[Path | None, Option(help="A folder of photos, with --masks or --faces.", rich_help_panel=_DATA)]
Masks = Annotated[
    Path | None, Option(help="A folder of masks named as the photos; skin is white.", rich_help_panel=_DATA)
]
Faces = Annotated[Path | None, Option(help="The photos' faces, from `facevote detect --json`.", rich_help_panel=_DATA)]
Pixels = Annotated[Path | None, Option(help="A text table: three channels and a label a row.", rich_help_panel=_DATA)]
Order = Annotated[
    Literal["rgb", "bgr"] | None,
    Option(help="The table's channels, if no header names them.", case_sensitive=False, rich_help_panel=_DATA),
]
Table = Annotated[Path | None, Argument(metavar="[MODEL]", help="A model from `skin train`. Default: the shipped one.")]
TableOption = Annotated[
    Path | None, Option("--skin-model", help="A model from `skin train`. Default: the shipped one.")
]
Output = Annotated[Path, Option("--output", "-o", help="The file to write.")]
Adapt = Annotated[bool, Option("--adapt", help="Adapt to the faces that are found, as a camera does.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


@app.command()
def train(
    output: Output,
    photos: Photos = None,
    masks: Masks = None,
    faces: Faces = None,
    pixels: Pixels = None,
    order: Order = None,
    space: Annotated[
        str, Option(help="rgb, rg, hsv, hsi, hsl, fleck, tsl, ycrcb, lab, luv, xyz, yes, yuv or yiq.")
    ] = "ycrcb",
    brightness: Annotated[bool, Option(help="Keep the space's brightness axis.")] = True,
    model: Annotated[Literal["histogram", "gaussian", "mixture"], Option(help="The model of each class.")] = "mixture",
    bins: Annotated[int, Option(help="A histogram's bins on each axis.")] = 32,
    components: Annotated[int, Option(help="A mixture's Gaussians in each class.")] = 16,
    prior: Annotated[
        str | None, Option(metavar="P|data", help="Use Bayes' rule with this P(skin), or skin's share of the data.")
    ] = None,
    threshold: Annotated[float | None, Option(help="The least likelihood ratio that is skin. Default: 1.")] = None,
) -> None:
    """Fit a model, and compile it to a table that any camera can use as its `skin_model`."""
    from facevote.skin.model import Bayes, LikelihoodRatio, Recipe, SkinModel
    from facevote.skin.spaces import Space

    if prior is not None and threshold is not None:
        raise FacevoteError("--prior and --threshold set the same decision; give one of them")
    recipe = Recipe(Space(space.lower(), brightness), model, bins, components)
    classifier: Bayes | LikelihoodRatio = LikelihoodRatio(1.0 if threshold is None else threshold)
    if prior not in (None, "data"):
        try:
            classifier = Bayes(float(prior))
        except ValueError:
            raise FacevoteError(f"the prior {prior!r} is not a number; give one such as 0.1, or `data`") from None
    _check_model_output(output)
    samples = _samples(_labelled(photos, masks, faces, pixels, order))
    table = SkinModel.fit(samples, recipe).compile(Bayes(samples.skin_share) if prior == "data" else classifier)
    table.save(output)
    print(f"{output}: {table.description}, from {len(samples.skin):,} skin and {len(samples.other):,} other pixels")


@app.command()
def evaluate(
    model: Table = None,
    photos: Photos = None,
    masks: Masks = None,
    faces: Faces = None,
    pixels: Pixels = None,
    order: Order = None,
    adapt: Adapt = False,
    roc: Annotated[Path | None, Option(help="Draw the ROC curve in this PNG, SVG or PDF file.")] = None,
    as_json: Json = False,
) -> None:
    """Measure a model on labelled pixels: its ROC curve and equal error rate."""
    from facevote.skin.plots import plot_roc
    from facevote.skin.roc import Roc
    from facevote.skin.samples import Samples
    from facevote.skin.table import THRESHOLD

    if adapt and pixels:
        raise FacevoteError("--adapt needs faces, and a pixel table has none; give --photos")
    table, data = _table(model), _labelled(photos, masks, faces, pixels, order)
    curve = Roc.of_samples(table, data) if isinstance(data, Samples) else Roc.of_photos(table, data, adapt=adapt)
    found, wrong = curve.found[THRESHOLD], curve.false_positives[THRESHOLD]
    if as_json:
        figures = {"found": found, "false_positives": wrong, "equal_error_rate": curve.equal_error_rate}
        points = {"found": curve.found.tolist(), "false_positives": curve.false_positives.tolist()}
        print(json.dumps(figures | {"area": curve.area, "roc": points}))
    else:
        print(f"At the model's threshold: {found:.1%} of skin found, {wrong:.1%} false positives")
        for share in (0.8, 0.9):
            print(f"At {share:.0%} of skin found: {curve.false_positives_at(share):.1%} false positives")
        print(f"Equal error rate: {curve.equal_error_rate:.1%}\nArea under the ROC curve: {curve.area:.3f}")
    if roc:
        plot_roc({model.stem if model else "shipped": curve}, roc)


@app.command()
def plot(
    output: Output,
    model: Table = None,
    photos: Photos = None,
    masks: Masks = None,
    faces: Faces = None,
    pixels: Pixels = None,
    order: Order = None,
) -> None:
    """Draw contour views of labelled pixels, or of the colours that a model calls skin, as PNG, SVG or PDF."""
    from facevote.skin.plots import plot_samples, plot_table

    if not (photos or masks or faces or pixels):
        plot_table(_table(model), output)
    elif model:
        raise FacevoteError("a plot shows either a model or labelled pixels; give one of them")
    else:
        plot_samples(_samples(_labelled(photos, masks, faces, pixels, order)), output)


@app.command()
def mask(
    source: Annotated[Path, Argument(metavar="INPUT", help="A photo or a video file.")],
    output: Annotated[Path, Argument(help="A photo or video of the same size, white where there is skin.")],
    model: TableOption = None,
    adapt: Adapt = False,
    soft: Annotated[bool, Option("--soft", help="Write the likelihood as grey, not the decision.")] = False,
) -> None:
    """Write the skin mask of a photo or video."""
    from facevote.profiles import use_one_thread
    from facevote.skin.masks import write_mask

    use_one_thread()
    _check_output(output, source, model)
    write_mask(_table(model), source, output, adapt=adapt, soft=soft)


@screen.command("train")
def train_screen(
    positive: Annotated[Path, Argument(help="A folder of photos to flag.")],
    negative: Annotated[Path, Argument(help="A folder of photos to pass.")],
    output: Output,
    model: TableOption = None,
) -> None:
    """Train a screen on two folders, and print its cross-validated rates."""
    from facevote.media.photo import read_photo
    from facevote.skin.folders import photos_in
    from facevote.skin.screen import FOLDS, Features, Screen

    _check_model_output(output, model)
    table, classes = _table(model), (photos_in(positive), photos_in(negative))
    if both := {path.resolve() for path in classes[0]} & {path.resolve() for path in classes[1]}:
        raise FacevoteError(f"{min(both)}: is in both classes; give two separate folders")
    fitted, found, wrong = Screen.fit(
        table, *([Features.of(read_photo(path), table) for path in paths] for paths in classes)
    )
    fitted.save(output)
    print(f"{output}: flags {found:.1%} of positive and {wrong:.1%} of negative photos ({FOLDS}-fold cross-validation)")


@screen.command("apply")
def apply_screen(
    model: Annotated[Path, Argument(metavar="SCREEN", help="A file from `skin screen train`.")],
    paths: Annotated[list[Path], Argument(help="Photos, or folders of them.")],
    as_json: Json = False,
) -> None:
    """Score photos from 0 to 1. From 0.5 they are flagged."""
    from facevote.media.photo import read_photo
    from facevote.skin.folders import photos_in
    from facevote.skin.screen import Screen

    fitted, failed = Screen.load(model), False
    for photo in [photo for path in paths for photo in (photos_in(path) if path.is_dir() else [path])]:
        try:
            score = fitted.score(read_photo(photo))
        except FacevoteError as error:
            print(f"facevote: {error}", file=sys.stderr)
            failed = True
            continue
        if as_json:
            print(json.dumps({"source": str(photo), "score": round(score, 4), "flagged": score >= 0.5}))
        else:
            print(f"{score:.2f}  {'flag' if score >= 0.5 else 'pass'}  {photo}")
    raise typer.Exit(int(failed))


def _table(path: Path | None) -> "SkinTable":
    from facevote.skin.table import SkinTable

    return SkinTable.shipped() if path is None else SkinTable.load(path)


def _labelled(
    photos: Path | None, masks: Path | None, faces: Path | None, pixels: Path | None, order: str | None
) -> "PhotoSet | Samples":
    from facevote.skin.folders import with_faces, with_masks
    from facevote.skin.lines import read_lines
    from facevote.skin.pixel_table import read_pixel_table

    match photos, masks, faces, pixels:
        case Path(), Path(), None, None:
            return with_masks(photos, masks)
        case _, None, Path(), None:
            return with_faces(photos or faces.parent, faces)
        case None, None, None, Path():
            return read_pixel_table(pixels, read_lines(pixels), order)
    raise FacevoteError("one kind of labelled pixels is needed; give --photos with --masks or --faces, or --pixels")


def _samples(data: "PhotoSet | Samples") -> "Samples":
    from facevote.skin.samples import Samples

    return data if isinstance(data, Samples) else Samples.from_photos(data, len(data))


def _check_output(output: Path, *inputs: Path | None) -> None:
    if not output.parent.is_dir():
        raise FacevoteError(f"{output}: its folder does not exist; create it first")
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise FacevoteError(f"{output}: is also an input, and would be lost; choose another name")


def _check_model_output(output: Path, *inputs: Path | None) -> None:
    if output.suffix.lower() != ".npz":
        raise FacevoteError(f"{output}: a model is an npz file; end its name in .npz")
    _check_output(output, *inputs)
