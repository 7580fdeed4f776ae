"""The compose file's own commands and settings, run as plain processes and scraped by a real Prometheus."""

import json
import os
import re
import signal
import tempfile
import time

import httpx
import psutil
import pytest

import facevote
from tests.deploy.compose import Stack
from tests.support.needs import ROOT, wait_until
from tests.support.receiver import Receiver

ROLES = ("capture", "verifier", "template", "skin", "tracker", "hub")


def get(url, token=None, **headers):
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.get(url, headers=headers, trust_env=False, timeout=20)


def query(stack, expression):
    """The samples of an instant query that are numbers."""
    expression = expression.replace("$__rate_interval", "1m")
    try:
        reply = get(httpx.URL(f"{stack.url(9090)}/api/v1/query", params={"query": expression}))
    except httpx.ConnectError:
        return []
    if reply.status_code == 503:
        return []
    return [sample for sample in reply.raise_for_status().json()["data"]["result"] if sample["value"][1] != "NaN"]


@pytest.fixture(scope="module")
def stack():
    # pytest's own folders are too deep for a socket's path.
    with tempfile.TemporaryDirectory() as folder, Receiver() as receiver:
        stack = Stack(folder)
        try:
            # The worst order: everything starts before what it needs.
            stack.start("prometheus")
            stack.start("template", "-2")
            for role in ROLES[:-1]:
                stack.start(role)
            wait_until(lambda: all(stack.healthy(role) for role in ROLES[:-1]), 90)
            stack.start("hub", more_config=f'[[webhooks]]\nname = "test"\nurl = "{receiver.url}"\n')
            wait_until(lambda: stack.healthy("hub"), 60)
            stack.token = (stack.folder / "volumes/data/token").read_text().strip()
            yield stack
        finally:
            statuses = stack.stop()
    assert set(statuses.values()) == {0}


def test_the_demo_gives_events_on_the_published_ports(stack):
    assert get(f"{stack.url(8470)}/api/info", stack.token).json()["zmq"] == f"tcp://127.0.0.1:{stack.ports[8471]}"
    with facevote.subscribe(stack.url(8470), since=0, token=stack.token, timeout_s=60) as events:
        assert next(event.camera for event in events if event.type == "face.appeared") == "demo"
    assert get(f"{stack.url(8470)}/readyz").status_code == 200


def test_prometheus_is_let_in_by_name_with_a_token_that_only_reads(stack):
    token = (stack.folder / "volumes/scrape/token").read_text()
    assert get(f"{stack.url(8470)}/metrics", token, Host="hub:8470").status_code == 200
    assert get(f"{stack.url(8470)}/metrics", Host="hub:8470").status_code == 401
    assert get(f"{stack.url(8470)}/api/info", token).json()["access"] == "read"
    assert (stack.folder / "volumes/scrape/token").stat().st_mode & 0o004


def test_replicas_keep_series_of_their_own(stack):
    wait_until(lambda: len(query(stack, 'facevote_worker_up{role="template"} == 1')) == 2)


def test_every_query_of_the_dashboard_returns_data(stack):
    panels = json.loads((ROOT / "deploy/grafana/dashboards/facevote.json").read_text())["panels"]
    empty = {target["expr"] for panel in panels for target in panel.get("targets", ())}
    assert len(empty) > 25
    until_s = time.monotonic() + 60
    while (empty := {one for one in empty if not query(stack, one)}) and time.monotonic() < until_s:
        time.sleep(1)
    assert not empty


def test_the_alerts_are_loaded_and_name_series_that_exist(stack):
    wait_until(lambda: query(stack, "up == 1"))
    (group,) = get(f"{stack.url(9090)}/api/v1/rules").json()["data"]["groups"]
    names = {name for rule in group["rules"] for name in re.findall(r"facevote_\w+", rule["query"])}
    assert len(names) >= len(group["rules"]) == 6
    wait_until(lambda: all(query(stack, name) for name in names))


def test_a_supervisor_that_stands_still_fails_its_health_check(stack):
    supervisor, long_ago_s = stack.processes["skin"], time.time() - 11
    supervisor.send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: psutil.Process(supervisor.pid).status() == psutil.STATUS_STOPPED)
        os.utime(stack.folder / "skin/tmp/healthy", (long_ago_s, long_ago_s))
        assert not stack.healthy("skin")
    finally:
        supervisor.send_signal(signal.SIGCONT)
    wait_until(lambda: stack.healthy("skin"))
