"""The deployment's files, checked by the tools that will read them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from tests.deploy.compose import compose_services
from tests.support.needs import FACEVOTE, ROOT, program


def quietly(*command, **options):
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_hadolint_finds_nothing():
    assert quietly(program(str(Path(sys.executable).with_name("hadolint"))), "Dockerfile") == ""


def test_every_service_is_checked_and_published_on_loopback_only():
    for name, service in compose_services().items():
        assert service["healthcheck"]["test"], name
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ())), name
        assert all(Path(mount["source"]).exists() for mount in service["volumes"] if mount["type"] == "bind"), name


def test_the_images_user_owns_every_volume_that_it_mounts():
    dockerfile = (ROOT / "Dockerfile").read_text()
    owned = set(" ".join(re.findall(r"install -d -o facevote -g facevote -m \d+ ([/\w ]+)", dockerfile)).split())
    mounts = [mount for service in compose_services().values() if "build" in service for mount in service["volumes"]]
    assert {mount["target"] for mount in mounts if mount["type"] == "volume"} == owned


def test_grafanas_password_is_random_private_and_kept(tmp_path):
    def password(name):
        environment = os.environ | {"GF_SECURITY_ADMIN_PASSWORD__FILE": str(tmp_path / name)}
        return quietly("sh", "deploy/grafana/with-password.sh", "cat", tmp_path / name, env=environment).strip()

    assert len(password("one")) == 32
    assert password("one") == password("one") != password("other")
    assert (tmp_path / "one").stat().st_mode & 0o077 == 0


def test_every_alert_both_fires_and_stays_quiet():
    quietly(program("promtool"), "test", "rules", "tests/deploy/alerts_test.yml")
    (group,) = yaml.safe_load((ROOT / "deploy/prometheus/alerts.yml").read_text())["groups"]
    tests = yaml.safe_load((ROOT / "tests/deploy/alerts_test.yml").read_text())["tests"]
    tried = {(case["alertname"], bool(case["exp_alerts"])) for test in tests for case in test["alert_rule_test"]}
    assert tried == {(rule["alert"], fires) for rule in group["rules"] for fires in (True, False)}


def test_systemd_accepts_the_unit(tmp_path):
    unit = (ROOT / "deploy/systemd/facevote.service").read_text()
    (tmp_path / "facevote.service").write_text(unit.replace("/opt/facevote/bin/facevote", FACEVOTE))
    assert "facevote" not in quietly(program("systemd-analyze"), "verify", tmp_path / "facevote.service")
