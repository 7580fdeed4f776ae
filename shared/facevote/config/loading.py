"""Reading the config file, and saying in one line what is wrong with settings from anywhere."""

import difflib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from facevote.config.service import ServiceConfig
from facevote.errors import ConfigError

MAX_CONFIG_BYTES = 4 * 2**20

Model = TypeVar("Model", bound=BaseModel)


def load_config(path: Path) -> ServiceConfig:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise ConfigError(f"larger than the limit of {MAX_CONFIG_BYTES // 2**20} MiB")
        return validate(ServiceConfig, tomllib.loads(data.decode("utf-8-sig")), folder=path.absolute().parent)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text, which TOML requires; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: not valid TOML: {error}{_advice(str(error), data.decode())}") from None
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def validate(model: type[Model], settings: Any, folder: Path | None = None) -> Model:
    """Check settings. Only those of a config file, whose `folder` is given, may look up secrets."""
    try:
        return model.model_validate(settings, context={"folder": folder})
    except ValidationError as error:
        # A mistyped key also makes the right one missing; the former is the cause.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        cause = f"unknown key; {_suggest(model, problem['loc'])}"
    elif problem["type"] == "tuple_type" and isinstance(problem["input"], dict):
        cause = f"this is a list, so head each entry with double brackets: [[{re.sub(r'[][0-9]', '', place)}]]"
    elif problem["type"] == "string_type":
        cause = "this is text, so put it in quotes"
    raise ConfigError(f"{place}: {cause}" if place else cause)


def sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The sections that a field can hold, alone, optionally or in a list."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)


def _advice(error: str, text: str) -> str:
    if "\\" in error or "hex" in error:
        return "; put a path with backslashes in 'single quotes'"
    line = re.search(r"at line (\d+)", error)
    if line and re.search("[\xa0“”„‘’]", text.split("\n")[int(line[1]) - 1]):
        return "; that line has curly quotes or a no-break space, as pasted text often does, so type it again"
    return ""


def _suggest(model: type[BaseModel], place: tuple[int | str, ...]) -> str:
    *parents, key = (part for part in place if isinstance(part, str))
    for parent in parents:
        model = next(sections_in(model.model_fields[parent].annotation))
    if nearest := difflib.get_close_matches(key.lower(), model.model_fields, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"the keys here are {', '.join(model.model_fields)}"
