"""What FFmpeg is allowed and told for each kind of source, and what its failures mean."""

import errno
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

import av
import av.error
import av.logging
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.container import Flags, InputContainer

from facevote.media.address import Source
from facevote.media.limits import MAX_FRAME_PIXELS

# These name other files or hosts to open, or draw any text file as a picture.
_REFUSED_FORMATS = {"concat", "dash", "hls", "image2", "imf", "lavfi", "rtp", "rtsp", "sap", "sdp", "vobsub"}
_REFUSED_FORMATS |= {"adf", "bin", "idf", "tty", "xbin"}
_FORMATS = ",".join(sorted(av.formats_available - _REFUSED_FORMATS))
# A camera describes its stream when asked, so studying the first second of it would only delay the first frame.
_NO_PROBING = {"probesize": "32", "analyzeduration": "1", "fpsprobesize": "0"}
DECODER_OPTIONS = {"max_pixels": str(MAX_FRAME_PIXELS)}

_NETWORK_CAUSES: dict[type[Exception], str] = {
    ConnectionRefusedError: "connection refused; check the address and port, and that the camera's stream is enabled",
    ConnectionError: "the camera closed the connection; check the scheme and port, and its limit on viewers",
    EOFError: "the camera closed the connection; check the scheme and port, and its limit on viewers",
    av.error.HTTPUnauthorizedError: "wrong user name or password (401); check the login",
    av.error.HTTPForbiddenError: "access denied (403); check the password, and this user's right to view the stream",
    av.error.HTTPNotFoundError: "no such stream (404); check the path",
    av.error.HTTPBadRequestError: "the camera rejected the request (400); check the path, and the scheme",
    av.error.HTTPClientError: "the camera rejected the request; check the path and the transport",
    av.error.HTTPServerError: "the camera reported a fault of its own; check its limit on viewers",
    ValueError: "the reply is not video; check the scheme, port and path (web pages and playlists are not read)",
}


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """How a source is read. `facevote.config.camera.Stream` describes the settings."""

    transport: Literal["tcp", "udp"] = "tcp"
    verify_tls: bool = True
    ca_file: str | os.PathLike[str] | None = None
    timeout_s: float = 5.0
    hardware_decoder: str | None = None
    threads: int = 1
    """For decoding. 0 uses every core."""


def open_file(source: Source) -> IO[bytes]:
    """The file, without a name: FFmpeg would read a protocol, a pattern or a format into one."""
    path = Path(source.target)
    try:
        if path.exists() and not path.is_file():
            raise source.error("it is a folder; name a file in it" if path.is_dir() else "it is not a regular file")
        if path.stat().st_size == 0:
            raise source.error("the file is empty")
        return os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb")
    except OSError as error:
        raise source.error(f"{(error.strerror or 'unreadable').lower()}; check the path") from None


def open_container(source: Source, options: ReadOptions, file: IO[bytes] | None) -> InputContainer:
    """Open the source. FFmpeg's exceptions hold the password, so pass them to `explain` and drop them."""
    target: str | IO[bytes] = source.target
    demuxer = None
    if file is not None:
        target, settings = file, {"protocol_whitelist": "none", "format_whitelist": _FORMATS}
    elif source.kind == "device":
        demuxer, target, settings = _device(source)
    else:
        av.logging.set_level(None)  # FFmpeg's log quotes addresses and login headers.
        demuxer, settings = ("rtsp" if source.kind == "rtsp" else None), _network_settings(source, options)
    return av.open(
        target,
        "r",
        format=demuxer,
        options=DECODER_OPTIONS,
        container_options=settings,
        hwaccel=_hardware(source, options),
        metadata_errors="replace",
        timeout=options.timeout_s if source.live else None,
    )


def _hardware(source: Source, options: ReadOptions) -> HWAccel | None:
    name = options.hardware_decoder
    if name is None:
        return None
    if name not in hwdevices_available():
        offered = ", ".join(hwdevices_available()) or "none"
        raise source.error(f"this FFmpeg has no hardware decoder {name!r} (it has {offered}); unset hardware_decoder")
    return HWAccel(name, allow_software_fallback=False)


def explain(error: Exception, source: Source, options: ReadOptions, waited_s: float) -> str:
    """The cause of a failure to open, and the next step, in words that hold nothing of the address."""
    number = getattr(error, "errno", None)
    reason = str(getattr(error, "strerror", None) or "unknown failure").lower()
    if options.hardware_decoder and getattr(error, "filename", None) is None:
        # Errors of the source itself carry its name.
        return (
            f"the hardware decoder {options.hardware_decoder!r} cannot start: its device or driver is missing, "
            "or it does not know this codec; unset hardware_decoder"
        )
    if source.kind == "file":
        return "it is not a video or photo in a known format (playlists are not read)"
    if source.kind == "device":
        return f"the local camera cannot be opened: {reason}; check that it is plugged in, free and open to this user"
    # FFmpeg reports an interrupted wait as whatever it was waiting for: bad data, a failed handshake.
    if waited_s >= options.timeout_s or isinstance(error, TimeoutError):
        return f"timed out: no answer in {options.timeout_s:g} s; check the address and the network"
    if number == errno.EIO and source.encrypted:
        return (
            "no TLS connection: the certificate is not trusted or is for another name, or the host is unknown "
            "or speaks no TLS on this port; give the camera's certificate as ca_file"
        )
    if number == errno.EIO:
        return "the host name is unknown, or the connection broke before any video came; check the address"
    if options.transport == "udp" and number == errno.EPROTONOSUPPORT:
        return 'the camera does not send over UDP; set transport = "tcp"'
    causes = (cause for kind, cause in _NETWORK_CAUSES.items() if isinstance(error, kind))
    return next(causes, f"{reason}; check the address and the network")


def _network_settings(source: Source, options: ReadOptions) -> dict[str, str]:
    # With genpts, which PyAV sets, FFmpeg holds a packet back until later ones give it a timestamp.
    settings = {"fflags": "-genpts"}
    if source.kind == "rtsp":
        settings |= _NO_PROBING | {"rtsp_transport": options.transport, "allowed_media_types": "video"}
        settings["protocol_whitelist"] = "tcp,tls,httpproxy" + (",rtp,udp" if options.transport == "udp" else "")
        if source.encrypted and options.transport == "udp":
            raise source.error('over UDP the video would not be encrypted; set transport = "tcp"')
    else:
        settings |= {"formatprobesize": "32768", "analyzeduration": "1", "fpsprobesize": "0"}
        settings["format_whitelist"] = _FORMATS
        settings["protocol_whitelist"] = "http,https,tcp,tls,httpproxy"
    # Also for http, which may redirect to https.
    settings["tls_verify"] = str(int(options.verify_tls))
    if options.verify_tls and (source.encrypted or source.kind == "http"):
        settings["ca_file"] = _trusted_certificates(source, options)
    return settings


def _trusted_certificates(source: Source, options: ReadOptions) -> str:
    if options.ca_file is not None:
        if not os.access(options.ca_file, os.R_OK):
            raise source.error(f"the ca_file {os.fspath(options.ca_file)!r} cannot be read; check its path")
        return os.fspath(options.ca_file)
    import ssl

    import certifi

    # The FFmpeg in PyAV's wheel looks for the system's certificates where its build machine kept them.
    return ssl.get_default_verify_paths().cafile or certifi.where()


def _device(source: Source) -> tuple[str, str, dict[str, str]]:
    name, system = source.target, str(sys.platform)
    if system == "darwin":
        return "avfoundation", f"{name.removeprefix('video=')}:none", {"framerate": "30"}
    if system == "win32":
        if name.isdigit():
            from av.device import enumerate_input_devices

            cameras = [device for device in enumerate_input_devices("dshow") if "video" in device.media_types]
            if int(name) >= len(cameras):
                raise source.error(f"there is no such local camera; {len(cameras)} were found")
            name = f"video={cameras[int(name)].name}"
        return "dshow", name, {}
    # A blocking read from V4L2 ignores the timeout.
    return (
        "v4l2",
        f"/dev/video{int(name)}" if name.isdigit() else name,
        _NO_PROBING | {"fflags": f"+{Flags.non_block.value}"},
    )
