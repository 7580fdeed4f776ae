"""`facevote camera`: manage a running service's cameras, and try a source without one."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import msgspec
import typer

from facevote.errors import FacevoteError
from facevote_services.cli.connection import DEFAULT_URL, DataDir, Token, Url

if TYPE_CHECKING:
    from facevote.client import Service

app = typer.Typer()
commands = typer.Typer(help="Add, change, pause, remove and try cameras.")
app.add_typer(commands, name="camera")

Name = Annotated[str, typer.Argument(help="The camera's name.")]
Source = Annotated[str, typer.Argument(help="An rtsp:// or http:// address, a local camera's index, or a file.")]
Settings = Annotated[
    list[str] | None,
    typer.Argument(metavar="[KEY=VALUE]...", help="Camera settings, such as max_fps=5. KEY= restores a default."),
]
Username = Annotated[str | None, typer.Option(help="The camera's user name.")]
Password = Annotated[
    str | None,
    typer.Option(envvar="FACEVOTE_CAMERA_PASSWORD", help="The camera's password, as typed; - asks for it."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_TEXT_SETTINGS = ("source", "username", "password", "node")
_PATH_SETTINGS = ("skin_model", "ca_file")


@commands.command()
def add(
    name: Name,
    source: Source,
    settings: Settings = None,
    username: Username = None,
    password: Password = None,
    url: Url = DEFAULT_URL,
    token: Token = None,
    data_dir: DataDir = None,
) -> None:
    """Add a camera. It is kept across restarts."""
    body = {"name": name} | _settings([f"source={source}", *(settings or ())], username, password)
    camera = _service(url, token, data_dir).request("POST", "/api/cameras", body)
    print(f"added {camera['name']}: {camera['source']}")


@commands.command("set")
def change(
    name: Name,
    settings: Settings = None,
    username: Username = None,
    password: Password = None,
    url: Url = DEFAULT_URL,
    token: Token = None,
    data_dir: DataDir = None,
) -> None:
    """Change a camera's settings."""
    if not (changes := _settings(settings or [], username, password)):
        raise FacevoteError("nothing to change; give settings as KEY=VALUE, such as max_fps=5")
    _service(url, token, data_dir).request("PATCH", _path(name), changes)
    print(f"changed {name}")


@commands.command()
def pause(name: Name, url: Url = DEFAULT_URL, token: Token = None, data_dir: DataDir = None) -> None:
    """Stop reading a camera, but keep it."""
    _service(url, token, data_dir).request("PATCH", _path(name), {"paused": True})
    print(f"paused {name}")


@commands.command()
def resume(name: Name, url: Url = DEFAULT_URL, token: Token = None, data_dir: DataDir = None) -> None:
    """Read a paused camera again."""
    _service(url, token, data_dir).request("PATCH", _path(name), {"paused": False})
    print(f"resumed {name}")


@commands.command()
def remove(name: Name, url: Url = DEFAULT_URL, token: Token = None, data_dir: DataDir = None) -> None:
    """Remove a camera. Its history stays; see erase."""
    _service(url, token, data_dir).request("DELETE", _path(name))
    print(f"removed {name}")


@commands.command()
def erase(
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", help="Confirm: this cannot be undone.")] = False,
    url: Url = DEFAULT_URL,
    token: Token = None,
    data_dir: DataDir = None,
) -> None:
    """Erase a camera's stored events and pictures."""
    if not yes:
        raise FacevoteError("erasing a camera's history cannot be undone; add --yes to do it")
    erased = _service(url, token, data_dir).request("DELETE", "/api/events", camera=name)
    print(f"erased {erased['events']} events and {erased['pictures']} pictures")


@commands.command("list")
def list_cameras(json: Json = False, url: Url = DEFAULT_URL, token: Token = None, data_dir: DataDir = None) -> None:
    """Show every camera and how it is doing."""
    found = _service(url, token, data_dir).request("GET", "/api/cameras")
    if json:
        typer.echo(msgspec.json.encode(found))
    elif not found["cameras"]:
        print("no cameras; add one with `facevote camera add NAME SOURCE`")
    else:
        rows = [("NAME", "STATE", "FACES", "SOURCE", "")] + [
            (one["name"], one["state"], str(one["faces"]), one["source"], one["reason"] or "")
            for one in found["cameras"]
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            print("  ".join(map(str.ljust, row, widths)).rstrip())


@commands.command()
def probe(
    source: Source,
    settings: Settings = None,
    username: Username = None,
    password: Password = None,
    output: Annotated[Path | None, typer.Option(help="Save a frame to this JPEG file.")] = None,
    json: Json = False,
) -> None:
    """Say what a source shows, or why it cannot be read. No service need be running."""
    from facevote.config.camera import CameraConfig
    from facevote.config.loading import validate
    from facevote_services.hub.probing import probe_camera

    chosen = _settings([f"source={source}", *(settings or ())], username, password)
    found = probe_camera(validate(CameraConfig, {"name": "probe"} | chosen))
    if output and found.jpeg:
        try:
            output.write_bytes(found.jpeg)
        except OSError as error:
            raise FacevoteError(f"cannot write {output}: {error.strerror}") from None
    if json:
        facts = {key: value for key, value in msgspec.structs.asdict(found).items() if key != "jpeg"}
        typer.echo(msgspec.json.encode(facts))
    else:
        rate = f", {found.fps:.4g} fps" if found.fps else ""
        print(f"{found.source}: {found.codec}, {found.width}x{found.height}{rate}")


def _service(url: str, token: str | None, data_dir: Path | None) -> "Service":
    from facevote.client import Service

    return Service(url, token, data_dir)


def _path(name: str) -> str:
    return f"/api/cameras/{quote(name, safe='', errors='replace')}"


def _settings(pairs: list[str], username: str | None, password: str | None) -> dict[str, Any]:
    if password == "-":
        password = typer.prompt("Password", hide_input=True, err=True)
    settings = {key: value for key, value in (("username", username), ("password", password)) if value is not None}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not (equals and key.isidentifier()):
            # Not quoted: it may be the second half of an address with a space in its password.
            raise FacevoteError("a setting is written KEY=VALUE; put an address that has spaces in quotes")
        settings[key] = _value(key, text)
    return settings


def _value(key: str, text: str) -> Any:
    from facevote.media.address import parse_source

    if not text:
        return None
    # The service has another working directory.
    if key in _PATH_SETTINGS or (key == "source" and not parse_source(text).live):
        return str(Path(text).expanduser().absolute())
    try:
        return text if key in _TEXT_SETTINGS else tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
