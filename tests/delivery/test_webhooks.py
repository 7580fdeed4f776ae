import base64
import logging
import ssl
from email.utils import formatdate

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from facevote_services.delivery import metrics
from facevote_services.delivery.endpoint import Endpoint, retry_after_s
from tests.support.needs import wait_until
from tests.support.receiver import Receiver

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


def hook(receiver, name="a", **settings):
    return {"name": name, "url": receiver.url, **settings}


def upto(last):
    return list(range(1, last + 1))


def test_signatures_verify_and_a_retry_keeps_its_id(hub, receiver):
    receiver.answer = lambda post: 200 if receiver.posts else 500
    hub.start(webhooks=[hook(receiver, secret=SECRET)])
    hub.add(2, camera='門 "x"')
    wait_until(lambda: receiver.seqs() == [1, 2])
    for post in receiver.posts:
        assert Webhook(SECRET).verify(post.body, post.headers)["camera"] == '門 "x"'
        with pytest.raises(WebhookVerificationError):
            Webhook(SECRET).verify(post.body + b" ", post.headers)
    failed, retried, other = (post.headers["webhook-id"] for post in receiver.posts)
    assert failed == retried != other


def test_an_outage_and_a_restart_lose_nothing_and_delay_nobody_else(hub, receiver):
    with Receiver() as steady, Receiver(lambda post: None) as silent:
        webhooks = [hook(silent, "silent"), hook(receiver), hook(steady, "steady")]
        receiver.stop()
        hub.start(webhooks=webhooks)
        hub.add(150)
        wait_until(lambda: steady.seqs() == upto(150))
        wait_until(lambda: (hub.figure(metrics.BACKLOG, "webhook:a"), hub.figure(metrics.UP, "webhook:a")) == (150, 0))
        hub.stop()
        hub.add(10)
        hub.start(webhooks=webhooks)
        receiver.start()
        wait_until(lambda: [event["seq"] for event in receiver.events()] == upto(160))
        wait_until(lambda: (hub.figure(metrics.BACKLOG, "webhook:a"), hub.figure(metrics.UP, "webhook:a")) == (0, 1))
        assert len(receiver.connections) == 1


@pytest.mark.parametrize("status", [400, 401, 403, 404, 410, 422, 503])
def test_an_endpoint_that_refuses_everything_loses_nothing(hub, receiver, status):
    receiver.answer = lambda post: status
    hub.start(webhooks=[hook(receiver)])
    hub.add(5)
    wait_until(lambda: hub.figure(metrics.RETRIED, "webhook:a"))
    receiver.answer = lambda post: 200
    wait_until(lambda: hub.cursors["webhook:a"] == 5)
    assert sorted(receiver.seqs()) == upto(5)
    assert hub.figure(metrics.REFUSED, "webhook:a") == 0


def test_an_endpoint_that_is_mended_while_later_events_are_offered_gets_all(hub, receiver):
    receiver.answer = lambda post: 400 if len(receiver.posts) < 3 else 200
    hub.start(webhooks=[hook(receiver)])
    hub.add(5)
    wait_until(lambda: hub.cursors["webhook:a"] == 5)
    assert [event["seq"] for event in receiver.events()] == [4, 1, 2, 3, 5]


@pytest.mark.parametrize(("status", "run"), [(400, 1), (413, 2), (422, 120)])
def test_refused_events_do_not_block_the_rest(hub, receiver, status, run):
    receiver.answer = lambda post: status if post.event["type"] == "face.updated" else 200
    hub.start(webhooks=[hook(receiver)])
    hub.add()
    hub.add(run, "face.updated")
    wait_until(lambda: hub.figure(metrics.RETRIED, "webhook:a"))
    hub.add(2)
    wait_until(lambda: hub.cursors["webhook:a"] == hub.head)
    assert [event["seq"] for event in receiver.events()] == [1, run + 2, run + 3]
    assert hub.figure(metrics.REFUSED, "webhook:a") == run
    assert hub.figure(metrics.DELIVERED, "webhook:a") == 3


def test_retry_after_is_obeyed(hub, receiver):
    receiver.answer = lambda post: 200 if receiver.posts else (429, {"Retry-After": "1"})
    hub.start(webhooks=[hook(receiver)])
    hub.add()
    wait_until(receiver.seqs)
    assert receiver.posts[1].time_s - receiver.posts[0].time_s > 0.95


@pytest.mark.parametrize(
    ("header", "wait_s"),
    [("7", 7), (formatdate(1060, usegmt=True), 60), (formatdate(0), 0), ("9" * 30, 3600), ("soon", 0), ("", 0)],
)
def test_retry_after_forms(header, wait_s):
    assert retry_after_s(header, now_s=1000) == wait_s


def test_a_silent_endpoint_times_out(hub, receiver):
    receiver.answer = lambda post: 200 if receiver.posts else None
    hub.start(webhooks=[hook(receiver, timeout_s=0.3)])
    hub.add()
    wait_until(receiver.seqs)


def test_a_reply_that_never_ends_still_counts(hub, receiver):
    receiver.answer = lambda post: (200, {"Content-Length": "1000"})
    hub.start(webhooks=[hook(receiver)])
    hub.add()
    wait_until(lambda: hub.cursors["webhook:a"] == 1)
    assert len(receiver.posts) == 1


def test_no_redirect_is_followed_and_no_proxy_is_used(hub, receiver, monkeypatch):
    with Receiver() as elsewhere:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{elsewhere.port}")
        monkeypatch.setenv("no_proxy", "")
        receiver.answer = lambda post: (307, {"Location": elsewhere.url})
        hub.start(webhooks=[hook(receiver)])
        hub.add()
        wait_until(lambda: len(receiver.posts) >= 2)
        assert not elsewhere.connections
        assert hub.cursors["webhook:a"] == 0


def test_filters_and_a_new_webhook_starts_at_the_head(hub, receiver):
    hub.add(3)
    hub.start(webhooks=[hook(receiver, cameras=["door"], types=["face.appeared"])])
    hub.add(camera="yard")
    hub.add()
    hub.add(type="face.left")
    wait_until(lambda: hub.cursors["webhook:a"] == 6)
    assert receiver.seqs() == [5]


def test_erased_events_are_not_sent_and_leave_no_backlog(hub, receiver):
    receiver.stop()
    hub.start(webhooks=[hook(receiver)])
    hub.add(4)
    wait_until(lambda: hub.figure(metrics.BACKLOG, "webhook:a") == 4)
    hub.erase(1, 2, 4)
    receiver.start()
    wait_until(lambda: hub.figure(metrics.BACKLOG, "webhook:a") == 0)
    assert receiver.seqs() == [3]
    assert hub.figure(metrics.MISSED, "webhook:a") == 2


def test_secrets_reach_the_endpoint_and_no_log(hub, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.answer = lambda post: 200 if receiver.posts else 401
    receiver.stop()
    url = f"http://me:MARKER%40x@127.0.0.1:{receiver.port}/MARKER?key=MARKER"
    hub.start(webhooks=[hook(receiver, url=url, headers={"X-Key": "MARKER"})])
    hub.add()
    wait_until(lambda: "Connection refused" in caplog.text)
    receiver.start()
    wait_until(receiver.seqs)
    post = receiver.posts[-1]
    assert (post.path, post.headers["x-key"]) == ("/MARKER?key=MARKER", "MARKER")
    assert post.headers["authorization"] == "Basic " + base64.b64encode(b"me:MARKER@x").decode()
    assert "answered 401" in caplog.text
    assert "MARKER" not in caplog.text


def test_a_bug_stops_nothing(hub, receiver, monkeypatch, caplog):
    def broken(*_):
        monkeypatch.undo()
        raise KeyError("MARKER")

    monkeypatch.setattr(Endpoint, "post", broken)
    hub.start(webhooks=[hook(receiver)])
    hub.add()
    wait_until(receiver.seqs)
    assert "unexpected KeyError" in caplog.text
    assert "MARKER" not in caplog.text


def test_tls_is_verified(hub, certificate, caplog):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    with Receiver(tls=context) as receiver:
        hub.start(
            webhooks=[
                hook(receiver, "trusting", ca_file=certificate[0]),
                hook(receiver, "wary"),
                hook(receiver, "mistyped", ca_file=certificate[0].with_name("absent.pem")),
            ]
        )
        hub.add()
        wait_until(lambda: hub.cursors["webhook:trusting"] == 1)
        wait_until(lambda: "wary: its certificate is not trusted" in caplog.text)
        wait_until(lambda: "mistyped: cannot load ca_file: No such file" in caplog.text)
        assert len(receiver.posts) == 1
