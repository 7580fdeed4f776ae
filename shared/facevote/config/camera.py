"""The settings of one camera."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, SecretStr, ValidationInfo, field_serializer, field_validator, model_validator
from pydantic_core.core_schema import SerializationInfo

from facevote.config.section import ConfigPath, Name, Secret, Section, config_folder
from facevote.errors import SourceError
from facevote.media.address import Source, parse_source

if TYPE_CHECKING:
    from facevote.media.opening import ReadOptions
    from facevote.vision.profile import Rules
    from facevote.vision.settings import Settings

MAX_CAMERAS = 2000
MAX_ZONES = 64
MAX_VERTICES = 256
_MOST_FPS = 12.5

_Share = Annotated[float, Field(ge=0, le=1)]
Polygon = Annotated[tuple[tuple[_Share, _Share], ...], Field(min_length=3, max_length=MAX_VERTICES)]
"""Corners as shares of the frame's width and height, so that they keep their place when its size changes."""


class Zone(Section):
    """An area in which faces are counted and timed."""

    name: Name
    """Unique within the camera."""
    polygon: Polygon
    """Corners as `[x, y]`, from 0 to 1 across and down the frame. A face is in the zone when its centre is."""
    min_dwell_s: float = Field(0, ge=0, le=3600)
    """How long a face must stay before `zone.entered`."""


class Analysis(Section):
    """How a camera's frames are analysed. Its tracker gets these settings, and never the source."""

    profile: Literal["default", "classic"] = "default"
    """`default` uses the two networks; `classic` is the published method as written."""
    min_face_px: int | None = Field(None, ge=8, le=4096)
    """The smallest face to search for. Unset, it is a thirtieth of the frame's shorter side, and at least 12."""
    min_score: float | None = Field(None, gt=0, lt=1)
    """The score at which a face is reported. Unset, it is the profile's own."""
    max_fps: float | None = Field(None, gt=0, le=120)
    """Analyse at most this many frames a second, to save CPU. Whatever it is, no more than about 13 are."""
    skin_model: ConfigPath | None = None
    """A model from `facevote skin train`, in place of the profile's own."""
    zones: tuple[Zone, ...] = Field((), max_length=MAX_ZONES)
    """Areas that raise `zone.entered` and `zone.left`."""
    masks: tuple[Polygon, ...] = Field((), max_length=MAX_ZONES)
    """Polygons to ignore. A face whose centre is in one is not reported."""
    update_every_s: float = Field(2, ge=0.1, le=3600)
    """The shortest time between two `face.updated` events of one track."""
    stationary_after_s: float = Field(10, ge=1, le=86400)
    """How long a face must keep its place to be marked stationary."""
    offline_after_s: float = Field(3, ge=0, le=3600)
    """How long a stream must stay down to raise `camera.offline`. Shorter blips raise none."""
    privacy: bool = False
    """Hide faces in the live preview, and store no pictures."""

    def settings(self, rules: "Rules") -> "Settings":
        """These settings as the vision stages take them."""
        from facevote.vision.settings import Pace, Settings

        pace = Pace(sample_s=1 / min(self.max_fps or _MOST_FPS, _MOST_FPS))
        model = str(self.skin_model) if self.skin_model else None
        return Settings(rules, self.min_face_px, self.min_score, model, self.masks, pace)

    @model_validator(mode="after")
    def _zones_differ(self) -> Self:
        if len({zone.name for zone in self.zones}) < len(self.zones):
            raise ValueError("two zones have the same name")
        return self


class Stream(Section):
    """How a camera's frames are read. Changing one of these reopens the source."""

    source: Secret
    """An `rtsp://`, `rtsps://`, `http://` or `https://` address, a local camera's index or device, or a file."""
    username: str | None = Field(None, max_length=256)
    """The camera's user name, as typed, in place of one in the address."""
    password: Secret | None = None
    """The camera's password, as typed, in place of one in the address."""
    transport: Literal["tcp", "udp"] = "tcp"
    """How RTSP carries the video."""
    verify_tls: bool = True
    """Check the certificate of an `rtsps://` or `https://` camera."""
    ca_file: ConfigPath | None = None
    """The certificate to trust for it, such as the camera's own, in place of the system's."""
    timeout_s: float = Field(5, ge=1, le=120)
    """How long a live source may be silent before it is opened again."""
    loop: bool = False
    """Play a file over and over."""
    idle: bool = False
    """Decode only keyframes while the scene is empty. A visit shorter than the keyframe interval can be missed."""
    hardware_decoder: str | None = Field(None, max_length=32)
    """An FFmpeg hardware device type, such as `vaapi`, `cuda` or `videotoolbox`."""

    @field_validator("source", mode="before")
    @classmethod
    def _index_as_text(cls, source: Any) -> Any:
        return str(source) if type(source) is int else source

    @field_validator("source")
    @classmethod
    def _file_beside_config(cls, source: SecretStr, info: ValidationInfo) -> SecretStr:
        folder = config_folder(info)
        try:
            path = folder and parse_source(source.get_secret_value()).path
        except SourceError as error:
            raise ValueError(str(error)) from None
        return SecretStr(str(folder / path)) if folder and path else source

    def parsed_source(self) -> Source:
        return parse_source(self.source.get_secret_value(), self.username, self.password_text)

    def read_options(self) -> "ReadOptions":
        from facevote.media.opening import ReadOptions

        return ReadOptions(self.transport, self.verify_tls, self.ca_file, self.timeout_s, self.hardware_decoder)

    @property
    def password_text(self) -> str | None:
        return self.password.get_secret_value() if self.password else None

    @field_serializer("source", "password")
    def _reveal_for_storage(self, secret: SecretStr | None, info: SerializationInfo) -> str | None:
        if secret is None:
            return None
        return secret.get_secret_value() if info.context == "stored" else str(secret)


class CameraConfig(Analysis, Stream):
    """One camera."""

    name: Name
    """Unique among the cameras; up to 64 characters of any script, without a slash."""
    paused: bool = False
    """Keep the camera, but read nothing from it."""
    node: str | None = Field(None, max_length=63)
    """On a Ray cluster, run only on nodes whose `facevote` label has this value."""
    cost_cores: float = Field(0.1, gt=0, le=64)
    """On a Ray cluster, the CPU that the camera reserves."""

    def to_stored(self) -> str:
        """JSON with the secrets in the clear, for the data folder and for the supervisor that runs the camera."""
        return self.model_dump_json(context="stored", exclude_defaults=True)
