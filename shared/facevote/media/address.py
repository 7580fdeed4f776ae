"""What a user types as a source, turned into something that is safe to open and safe to show."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote, unquote_to_bytes

from facevote.errors import SourceError

Kind = Literal["rtsp", "http", "device", "file"]

MAX_SOURCE_CHARS = 4000
# FFmpeg silently cuts the encoded `user:password` to fit these buffers.
_MAX_LOGIN_CHARS = {"rtsp": 127, "http": 1023}
_KINDS: dict[str, Kind] = {"rtsp": "rtsp", "rtsps": "rtsp", "http": "http", "https": "http"}
_HIDDEN = "***"

_URL = re.compile(r"(rtsps?|https?)://([^/?#]*)(.*)", re.I | re.S | re.A)
_HOST = re.compile(r"(?:[\w.-]{1,253}|\[[0-9a-f:.]{2,45}\])(?::(\d{1,5}))?", re.I | re.A)
_DEVICE = re.compile(r"\d{1,3}|/dev/video\d+|/dev/v4l/[ -~]+|video=[^:@]+", re.A)
_MISTYPED_URL = re.compile(
    r"://|^\W*(?:rtsps?|https?)\W*[:;/\\]|^\w{2,}:[/\\]|^(?![a-z]:[/\\])[^:]*:.*@"
    r"|^\d+\.\d+\.\d+\.\d+[:/]|\?.*=|(?:pass|passwd|password|pwd|token)=",
    re.I | re.S,
)
# Parameters that only choose a stream. Any other could be a secret, under whatever name its maker chose.
_HARMLESS = re.compile(
    r"(?:[?&;](?:(?:channel|subtype|stream|profile|camera|fps)=\d{1,4}|action=stream|resolution=\d+x\d+)(?=[&;]|$))*"
)
_ACCESS_TOKEN = re.compile(r"(?=.*\d)(?=.*[a-zA-Z])[a-zA-Z0-9]{16,}|[0-9a-fA-F-]{32,}")


@dataclass(frozen=True, slots=True)
class Source:
    """A camera or a file. Only `target` can hold a secret."""

    kind: Kind
    display: str
    """One line that is safe to show."""
    target: str = field(repr=False)
    """The address with its login, the device or the path."""

    @property
    def live(self) -> bool:
        return self.kind != "file"

    @property
    def path(self) -> Path | None:
        return None if self.live else Path(self.target)

    @property
    def encrypted(self) -> bool:
        return self.live and self.target.startswith(("rtsps:", "https:"))

    def __str__(self) -> str:
        return self.display

    def error(self, cause: str) -> SourceError:
        return SourceError(f"{self.display}: {cause}")


def parse_source(text: str | os.PathLike[str], username: str | None = None, password: str | None = None) -> Source:
    """Read an address, a local camera's index or device, or a path. A path object is always a file.

    `username` and `password` are taken as typed, and each replaces the one in the address.
    """
    if not isinstance(text, str):
        return _file(os.fspath(text))
    if len(text) > MAX_SOURCE_CHARS:
        raise SourceError(f"the source is longer than {MAX_SOURCE_CHARS} characters")
    trimmed = text.strip()
    if not trimmed:
        raise SourceError("the source is empty; give a camera's address, a local camera's index or a file")
    if url := _URL.fullmatch(trimmed):
        try:
            return _address(url[1].lower(), url[2], url[3], username, password)
        except UnicodeError:
            pass  # Raised below, since this error holds the text.
        raise SourceError("the address or its login is not valid Unicode; type it again")
    if _DEVICE.fullmatch(trimmed):
        return Source("device", _one_line(trimmed), trimmed)
    if _MISTYPED_URL.search(trimmed) and not os.path.exists(text):  # noqa: PTH110 - Path.exists raises on long names
        raise SourceError(
            "the source is not an existing file, and its scheme is missing or mistyped; "
            "start an address with rtsp://, rtsps://, http:// or https://"
        )
    return _file(text)


def _file(path: str) -> Source:
    if "\0" in path:
        raise SourceError("the source holds a null character; type it again")
    return Source("file", _one_line(path), os.path.expanduser(path))  # noqa: PTH111


def _one_line(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _address(scheme: str, authority: str, tail: str, username: str | None, password: str | None) -> Source:
    # No message here quotes the address: until it is understood, any part of it may be a password.
    kind = _KINDS[scheme]
    login, _, host = authority.rpartition("@")
    if re.search(r"[\x00-\x1f\x7f]", authority + tail):
        raise SourceError("the address holds a line break or another control character; type it again")
    later_login = "@" in tail and ":" in authority + tail.rpartition("@")[0]
    half_encoded = re.search("%[0-9a-fA-F]{2}", login) and re.search("%(?![0-9a-fA-F]{2})", login)
    if later_login or half_encoded:
        raise SourceError(
            "the address can be read in two ways; give the user name and password as separate settings, "
            "or write @ / ? # % in them as %40 %2F %3F %23 %25"
        )
    place = _HOST.fullmatch(host)
    if not place or not 0 < int(place[1] or 1) < 65536:
        raise SourceError(
            f"the address has no valid host and port; write it as {scheme}://user:password@host:port/path"
        )

    typed_user, _, typed_password = login.partition(":")
    user = unquote_to_bytes(typed_user) if username is None else username.encode()
    secret = unquote_to_bytes(typed_password) if password is None else password.encode()
    display = f"{scheme}://{host}{_without_secrets(tail, secret.decode(errors='replace'))}"
    if b":" in user or b"\0" in user + secret:
        raise SourceError(f"{display}: a login cannot hold a null character, nor a colon in its user name")
    login = ":".join(quote(part, safe="!$&'()*+,;=") for part in (user, secret)) + "@" if user or secret else ""
    if len(login) - 1 > _MAX_LOGIN_CHARS[kind]:
        raise SourceError(f"{display}: the encoded login is over {_MAX_LOGIN_CHARS[kind]} characters; shorten it")
    # Cameras differ in what they decode, so only what cannot be sent at all is encoded.
    tail = re.sub(r"[^!-~]+", lambda run: quote(run[0]), tail)
    return Source(kind, display, f"{scheme}://{login}{host}{tail}")


def _without_secrets(tail: str, password: str) -> str:
    """The path and query, up to the first part that could be a secret."""
    path = re.split(r"[?&;#=:@]|%3[dD]", tail, maxsplit=1)[0]
    rest = tail[len(path) :]
    shown = "/".join(
        _HIDDEN if _ACCESS_TOKEN.fullmatch(part) or (password and unquote(part) == password) else part
        for part in path.split("/")
    )
    harmless = match[0] if (match := _HARMLESS.match(rest)) else ""
    rest = rest[len(harmless) :]
    return _one_line(shown + harmless + (rest[0] + _HIDDEN if rest else ""))
