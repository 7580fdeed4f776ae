"""`facevote run`: the service."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facevote.errors import ConfigError

if TYPE_CHECKING:
    from facevote.config.service import ServiceConfig

app = typer.Typer()
Port = Annotated[int | None, typer.Option(min=0, max=65535, help="The HTTP port; 8470 by default.")]
# A name holds none of the characters that would make the `=` part of an address or a path.
_NAMED = re.compile(r"([^=:/?@\\]+)=(.+)", re.DOTALL)


@app.command()
def run(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[[NAME=]SOURCE]...", help="Stream addresses, local cameras' indices or video files."),
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML config file.")] = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on; 127.0.0.1 by default.")] = None,
    port: Port = None,
    data_dir: Annotated[Path | None, typer.Option(metavar="DIR", help="Where events and pictures are kept.")] = None,
    loop: Annotated[bool, typer.Option("--loop", help="Play the files named here over and over.")] = False,
    roles: Annotated[str | None, typer.Option(help="Run only these roles, such as tracker,verifier.")] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread the cameras over the Ray cluster with this head.")
    ] = None,
    health_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Touch this file every second while the workers make progress.")
    ] = None,
) -> None:
    """Watch cameras and serve their events, until interrupted."""
    from facevote_services.supervisor.forking import start_fork_server

    start_fork_server()
    from facevote_services.cluster.head import Head
    from facevote_services.supervisor.main import ALL_ROLES, Supervisor

    chosen = ALL_ROLES if roles is None else [role for role in ALL_ROLES if role in roles.split(",")]
    if roles is not None and set(chosen) != set(roles.split(",")):
        raise ConfigError(f"--roles takes some of {','.join(ALL_ROLES)}, not {roles!r}")
    if roles is not None and cluster is not None:
        raise ConfigError(
            "--roles and --cluster exclude each other: every node of a cluster runs all roles but the hub"
        )
    service = service_config(sources or [], config, {"host": host, "port": port}, data_dir, loop)
    supervisor = Supervisor(service, chosen) if cluster is None else Head(service, cluster)
    if health_file and not os.access(health_file if health_file.exists() else health_file.parent, os.W_OK):
        raise ConfigError(f"cannot write {health_file}; give --health-file a path in a folder of your own")
    supervisor.health_file = health_file
    supervisor.run()


def service_config(
    sources: list[str], file: Path | None, http: dict[str, Any], data_dir: Path | None, loop: bool
) -> "ServiceConfig":
    """The config file, with what the command line says laid over it."""
    from facevote.config.camera import CameraConfig
    from facevote.config.loading import load_config, validate
    from facevote.config.service import ServiceConfig
    from facevote.media.address import parse_source

    config = ServiceConfig() if file is None else load_config(file)
    cameras = list(config.cameras)
    for text in sources:
        named = None if _is_file(text) else _NAMED.fullmatch(text)
        name, source = named.groups() if named else (None, text)
        path = parse_source(source).path
        if path and path.suffix.lower() == ".toml":
            raise ConfigError(f"{path}: a config file is no camera; put --config before it")
        name = name or _unused(path.stem[:60].strip() if path else "camera", {camera.name for camera in cameras})
        cameras.append(validate(CameraConfig, {"name": name, "source": source, "loop": loop}))
    for camera in cameras:
        camera.parsed_source()
    given = {key: value for key, value in http.items() if value is not None}
    storage = dict(config.storage) | ({"data_dir": data_dir} if data_dir else {})
    overlaid = {"http": dict(config.http) | given, "storage": storage, "cameras": cameras}
    return validate(ServiceConfig, dict(config) | overlaid)


def _is_file(text: str) -> bool:
    return os.path.isfile(text)  # noqa: PTH113 - unlike pathlib's, it takes any text


def _unused(name: str, taken: set[str]) -> str:
    numbered = (f"{name}-{number}" for number in range(2, len(taken) + 3))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)
