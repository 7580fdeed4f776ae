"""`facevote demo`: the real service, on a scene that it makes itself."""

import threading
from pathlib import Path
from typing import Annotated

import typer

from facevote_services.cli.events import describe
from facevote_services.cli.run import Port, service_config

app = typer.Typer()


@app.command()
def demo(
    port: Port = None,
    write: Annotated[Path | None, typer.Option(metavar="FILE.mp4", help="Only write the scene to a file.")] = None,
) -> None:
    """Run the service on a made-up scene, and print its events. It needs no camera, and keeps nothing."""
    from facevote.media.whole_file import whole_file
    from facevote_services.demo.scene import write_scene
    from facevote_services.supervisor.forking import start_fork_server
    from facevote_services.supervisor.main import Supervisor
    from facevote_services.temp_folders import temp_folder

    if write is not None:
        with whole_file(write, overwrite=True) as partial:
            write_scene(partial)
        return
    start_fork_server()
    with temp_folder() as folder:
        scene = folder / "demo.mp4"
        write_scene(scene)
        supervisor = Supervisor(service_config([str(scene)], None, {"port": port}, folder / "data", loop=True))
        supervisor.files_in_doubt = False
        supervisor.on_ready = lambda url: threading.Thread(target=_print_events, args=(url,), daemon=True).start()
        supervisor.run()


def _print_events(url: str) -> None:
    from facevote.client import subscribe

    print(f"Open {url} to watch. Ctrl-C stops the demo.", flush=True)
    for event in subscribe(url, since=0):
        print(describe(event), flush=True)
