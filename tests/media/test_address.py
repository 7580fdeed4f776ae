import subprocess
import sys
import traceback
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facevote.errors import SourceError
from facevote.media.address import parse_source

MARKER = "zq7marker"
seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)
awkward = st.text("@:/?#%&=;[]\\ .a1é\n", max_size=6)


def everything_said(text, **login):
    try:
        source = parse_source(text, **login)
    except SourceError as error:
        assert "\n" not in str(error)
        return "".join(traceback.format_exception(error)) + repr(error.__context__)
    assert source.display.isprintable()
    return f"{source} {source!r}"


@pytest.mark.parametrize(
    ("text", "kind", "display"),
    [
        (
            " RTSP://admin:pw@cam.test:554/Streaming/Channels/102\r\n",
            "rtsp",
            "rtsp://cam.test:554/Streaming/Channels/102",
        ),
        ("rtsp://a:p@ss@[::1]/cam?channel=1&subtype=1", "rtsp", "rtsp://[::1]/cam?channel=1&subtype=1"),
        ("rtsp://cam.test/user=admin&password=x&channel=1", "rtsp", "rtsp://cam.test/user=***"),
        ("rtsps://cam.test:7441/aB3dE6gH9jK2mN5p?enableSrtp", "rtsp", "rtsps://cam.test:7441/***?***"),
        ("http://cam.test/video?fps=5&pwd=x", "http", "http://cam.test/video?fps=5&***"),
        ("0", "device", "0"),
        ("/dev/video2", "device", "/dev/video2"),
        ("clips/12:30 café 100%.mp4", "file", "clips/12:30 café 100%.mp4"),
        (r"C:\clips\me@door.mp4", "file", r"C:\clips\me@door.mp4"),
        (Path("0"), "file", "0"),
    ],
)
def test_kinds_and_what_is_shown(text, kind, display):
    source = parse_source(text)
    assert (source.kind, source.display, source.live) == (kind, display, kind != "file")
    assert source.path == (Path(text) if kind == "file" else None)


@pytest.mark.parametrize("login", ["admin:p@ss#1/?%:x", "admin:12/34", "admin:a?b", "admin:a#b", "admin:a%41%zz"])
def test_an_address_with_two_readings_is_refused_with_advice(login):
    with pytest.raises(SourceError, match=r"two ways.*%40"):
        parse_source(f"rtsp://{login}@cam.test/live")


@pytest.mark.parametrize(
    "start", ["rtps://", "rtsp:/", "rtsp//", "rtsp:", "rtsp;//", "", "'rtsp://", "rtsp:\\\\", "ftp://"]
)
@pytest.mark.parametrize("rest", [f"admin:{MARKER}@cam.test/live", f"cam.test/live?password={MARKER}"])
def test_a_mistyped_scheme_is_named_without_the_password(start, rest):
    said = everything_said(start + rest)
    assert "scheme" in said
    assert MARKER not in said


@pytest.mark.parametrize(
    ("text", "login", "cause"),
    [
        ("", {}, "empty"),
        ("a" * 5000, {}, "longer"),
        ("rtsp://cam.test:99999/", {}, "host and port"),
        ("rtsp://cam.test/a\r\nb", {}, "line break"),
        ("rtsp://cam.test/", {"username": "a:b"}, "colon"),
        ("rtsp://cam.test/", {"username": "a", "password": "#" * 50}, "over 127"),
    ],
)
def test_what_cannot_be_sent_is_refused(text, login, cause):
    with pytest.raises(SourceError, match=cause):
        parse_source(text, **login)


@seeded
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1, max_size=8))
def test_any_password_arrives_as_typed_and_never_moves_the_host(password):
    apart = parse_source("rtsp://admin:old@cam.test/live", password=password)
    assert apart.target == parse_source(f"rtsp://admin:{quote(password, safe='')}@cam.test/live").target
    parts = urlsplit(apart.target)
    assert (parts.hostname, parts.username, unquote(parts.password)) == ("cam.test", "admin", password)


@seeded
@given(
    st.sampled_from(
        ["rtsp://u:{}@cam.test/a", "rtps://u:{}@cam.test", "http://cam.test/a?pw={}", "rtsp://cam.test/pwd={}"]
    ),
    awkward,
    awkward,
)
def test_no_raw_password_is_shown(template, before, after):
    assert MARKER not in everything_said(template.format(before + MARKER + after))


@seeded
@given(st.sampled_from(["", "rtsp://", "https://u:", "/dev/"]), st.text(st.characters()) | awkward)
def test_any_text_gives_a_source_or_one_line(start, text):
    assert everything_said(start + text)


def test_addresses_and_photos_load_no_video_library():
    code = (
        "import sys, facevote.media.address; assert 'numpy' not in sys.modules;"
        "import facevote.media.photo; assert not {'av', 'cv2'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
