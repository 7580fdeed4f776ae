"""What every section of the config shares."""

import os
import unicodedata
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SecretStr,
    StringConstraints,
    ValidationInfo,
)


class Section(BaseModel):
    """A group of settings. Each field's docstring is its entry in the config reference and in OpenAPI."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, hide_input_in_errors=True, allow_inf_nan=False
    )


def config_folder(info: ValidationInfo) -> Path | None:
    """The folder of the config file that is being read, or None for input from anywhere else, such as the API."""
    return info.context.get("folder") if info.context else None


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return (config_folder(info) or Path.cwd()) / path.expanduser()


def _look_up(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, dict) or config_folder(info) is None:
        return value
    match value:
        case {"env": str(name)} if len(value) == 1:
            if name not in os.environ:
                raise ValueError(f"the environment variable {name} is not set")
            return os.environ[name]
        case {"file": str(name)} if len(value) == 1:
            try:
                return _beside_config(Path(name), info).read_text("utf-8-sig").rstrip("\r\n")
            except OSError as error:
                raise ValueError(f"cannot read {name}: {error.strerror}") from None
    raise ValueError('give the secret as text, as {env = "NAME"} or as {file = "PATH"}')


def _printable(name: str) -> str:
    if name in (".", "..") or "/" in name or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise ValueError("a name may not be . or .., nor hold a slash or a control character")
    return unicodedata.normalize("NFC", name)


ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
"""A path; in a config file, relative to that file."""

Secret = Annotated[SecretStr, BeforeValidator(_look_up)]
"""Text that is never shown. A config file may give `{env = "NAME"}` or `{file = "PATH"}` in its place."""

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64), AfterValidator(_printable)]
"""The name of a camera, zone or webhook, in any script."""
