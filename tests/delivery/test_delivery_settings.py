import subprocess
import sys

import pytest

from facevote.config.delivery import MqttConfig, WebhookConfig
from facevote.config.loading import validate
from facevote.errors import ConfigError


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"url": "example.test/MARKER"}, "http://"),
        ({"url": "ftp://example.test/MARKER"}, "http://"),
        ({"url": "http://me:MARKER#1@example.test/"}, "percent-encode"),
        ({"url": "http://me:12/MARKER@example.test/"}, "percent-encode"),
        ({"url": "http://me:p@ss/MARKER@example.test/"}, "percent-encode"),
        ({"url": "http://[MARKER]/"}, "http://"),
        ({"secret": "MARKER"}, "openssl rand"),
        ({"secret": "whsec_MARKER"}, "24 or more"),
        ({"headers": {"X-Key": "MARKER\r\nX-Other: 1"}}, "one line"),
        ({"headers": {"Webhook-Id": "MARKER"}}, "itself"),
        ({"types": ["face.seen"]}, "face.appeared"),
        ({"cameras": []}, "at least 1"),
    ],
)
def test_bad_webhook_settings(settings, complaint):
    with pytest.raises(ConfigError, match=complaint) as refusal:
        validate(WebhookConfig, {"name": "a", "url": "https://example.test/a@b", **settings})
    assert "MARKER" not in str(refusal.value)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"host": "mqtt://me:MARKER@broker"}, "own keys"),
        ({"host": "broker:1883"}, "own keys"),
        ({"topic_prefix": "home/#"}, "topic prefix"),
        ({"password": "MARKER"}, "needs a username"),
        ({"ca_file": "ca.pem", "tls": False}, "tls is false"),
    ],
)
def test_bad_mqtt_settings(settings, complaint):
    with pytest.raises(ConfigError, match=complaint) as refusal:
        validate(MqttConfig, {"host": "broker", **settings})
    assert "MARKER" not in str(refusal.value)


@pytest.mark.parametrize(
    ("settings", "port", "encrypted"),
    [({}, 1883, False), ({"tls": True}, 8883, True), ({"port": 8883}, 8883, True), ({"ca_file": "ca.pem"}, 8883, True)],
)
def test_port_and_tls_follow_each_other(settings, port, encrypted):
    config = validate(MqttConfig, {"host": "[::1]", **settings})
    assert (config.address, config.encrypted) == (("::1", port), encrypted)


def test_client_libraries_are_not_imported_until_needed():
    check = "import sys, facevote_services.delivery.destinations; assert not {'paho', 'httpx'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", check], check=True)
