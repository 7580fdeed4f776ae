"""The settings of the worker pools."""

from pydantic import Field

from facevote.config.section import ConfigPath, Section


class WorkersConfig(Section):
    """How many processes of each kind run. Each count that is unset follows from the cores."""

    tracker: int | None = Field(None, ge=1, le=256)
    """Trackers, among which the cameras are shared out. Unset, one for every four cores."""
    template: int | None = Field(None, ge=1, le=256)
    """Template workers. Unset, one for every three cores."""
    verifier: int | None = Field(None, ge=1, le=256)
    """Verifiers. Unset, one for every six cores."""
    skin: int | None = Field(None, ge=1, le=256)
    """Skin workers. Unset, one for every sixteen cores."""
    provider: str = "CPUExecutionProvider"
    """The ONNX Runtime execution provider for both networks, such as `CUDAExecutionProvider`."""
    socket_dir: ConfigPath | None = None
    """The folder of the `ipc://` sockets, which supervisors that each run some roles must share."""
