import subprocess

import pytest

from facevote_services.delivery import destinations, metrics
from tests.support.broker import Broker
from tests.support.needs import free_port, program, wait_until

STATUS = "facevote/status"


def restart(broker, settings):
    broker.stop()
    broker.configure(settings)
    broker.start()


def test_outages_of_broker_subscriber_and_hub_lose_nothing(hub, broker, mqtt):
    subscriber = broker.subscribe()
    hub.start(mqtt=mqtt)
    hub.add(600)
    wait_until(subscriber.seqs)
    broker.stop()
    hub.add(200)
    wait_until(lambda: hub.figure(metrics.UP, "mqtt") == 0)
    subscriber.stop()
    hub.stop()
    hub.add(200)
    hub.start(mqtt=mqtt)
    broker.start()
    wait_until(lambda: hub.cursors["mqtt"] == 1000)
    subscriber.start()
    wait_until(lambda: subscriber.seqs() == list(range(1, 1001)))
    assert {message.qos for message in subscriber.messages} == {1}
    assert "facevote/events" not in broker.retained()


def test_the_cursor_waits_for_the_acknowledgement(hub, broker, mqtt):
    subscriber = broker.subscribe()
    hub.start(mqtt=mqtt)
    wait_until(lambda: subscriber.payloads(STATUS))
    broker.freeze()
    hub.add(5)
    wait_until(lambda: hub.figure(metrics.BACKLOG, "mqtt") == 5)
    hub.stop()
    assert hub.cursors["mqtt"] == 0


def test_a_broker_that_lost_its_memory_gets_the_last_events_again_once_subscribers_are_back(hub, tmp_path, monkeypatch):
    monkeypatch.setattr("facevote_services.delivery.mqtt.DOUBTFUL_S", 60)
    with Broker(tmp_path, persistent=False) as broker:
        hub.show("door")
        hub.start(mqtt={"host": "127.0.0.1", "port": broker.port, "resume_after_s": 3})
        hub.add(3)
        wait_until(lambda: hub.cursors["mqtt"] == 3)
        broker.kill()
        hub.add(3)
        broker.start()
        subscriber = broker.subscribe()
        wait_until(lambda: subscriber.payloads(STATUS))
        assert subscriber.payloads("facevote/cameras/door/faces")
        assert not subscriber.events()
        wait_until(lambda: subscriber.seqs() == [1, 2, 3, 4, 5, 6])


def test_an_orderly_restart_of_the_broker_repeats_nothing(hub, broker, mqtt):
    hub.start(mqtt=mqtt)
    hub.add(3)
    wait_until(lambda: hub.cursors["mqtt"] == 3)
    restart(broker, "")
    hub.add()
    wait_until(lambda: hub.cursors["mqtt"] == 4)
    assert hub.figure(metrics.DELIVERED, "mqtt") == 4


def test_stopping_flushes_and_then_says_offline(hub, broker, mqtt, monkeypatch):
    monkeypatch.setattr(destinations, "FLUSH_S", 20)
    subscriber = broker.subscribe()
    hub.start(mqtt=mqtt)
    hub.add(300)
    hub.stop()
    wait_until(lambda: subscriber.payloads(STATUS)[-1:] == [b"offline"])
    assert [event["seq"] for event in subscriber.events()] == list(range(1, 301))
    assert broker.retained()[STATUS] == b"offline"


def test_the_will_says_offline_when_the_service_cannot(hub, broker, mqtt, monkeypatch):
    async def hang(_):
        raise TimeoutError

    monkeypatch.setattr("facevote_services.delivery.retained.RetainedState.withdraw", hang)
    hub.start(mqtt=mqtt)
    wait_until(lambda: broker.retained().get(STATUS) == b"online")
    hub.stop()
    wait_until(lambda: broker.retained().get(STATUS) == b"offline")


def test_filters(hub, broker, mqtt):
    subscriber = broker.subscribe()
    hub.show("door")
    hub.show("yard")
    hub.start(mqtt={**mqtt, "cameras": ["door"], "types": ["face.left"]})
    hub.add(type="face.left", camera="yard")
    hub.add()
    hub.add(type="face.left")
    wait_until(lambda: subscriber.seqs() == [3] and subscriber.payloads(STATUS))
    assert not any("yard" in message.topic for message in subscriber.messages)


def test_events_that_the_access_list_denies_are_kept(hub, broker, mqtt, tmp_path, caplog):
    (tmp_path / "acl").write_text("topic facevote/status\ntopic facevote/cameras/#\n")
    restart(broker, f"acl_file {tmp_path}/acl")
    hub.start(mqtt=mqtt)
    hub.add(3)
    wait_until(lambda: "refused facevote/events: Not authorized" in caplog.text)
    assert hub.cursors["mqtt"] == 0
    restart(broker, "")
    wait_until(lambda: hub.cursors["mqtt"] == 3)


@pytest.mark.parametrize("limit", ["max_packet_size 2000", "message_size_limit 2000", "acl_file {}"])
def test_refused_state_does_not_block_events(hub, broker, mqtt, tmp_path, limit):
    (tmp_path / "acl").write_text("topic facevote/#\ntopic marker/#\n")
    restart(broker, limit.format(tmp_path / "acl"))
    subscriber = broker.subscribe()
    hub.show("door", picture=b"old")
    hub.start(mqtt=mqtt)
    wait_until(lambda: subscriber.payloads(STATUS) == [b"online"])
    hub.show("door", picture=bytes(5000))
    wait_until(lambda: broker.retained().get("facevote/cameras/door/picture") != b"old")
    wait_until(lambda: hub.figure(metrics.REFUSED, "mqtt"))
    hub.add(3)
    wait_until(lambda: subscriber.seqs() == [1, 2, 3])
    wait_until(lambda: broker.retained()[STATUS] == b"online")
    assert hub.figure(metrics.RETRIED, "mqtt") <= 1


def test_a_wrong_password_is_reported_and_not_shown(hub, broker, mqtt, tmp_path, caplog):
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", tmp_path / "users", "me", "p@ss#é"], check=True)
    restart(broker, f"password_file {tmp_path}/users")
    hub.start(mqtt={**mqtt, "username": "me", "password": "MARKER"})
    hub.add()
    wait_until(lambda: "refused the connection: Not authorized" in caplog.text)
    hub.stop()
    hub.start(mqtt={**mqtt, "username": "me", "password": "p@ss#é"})
    wait_until(lambda: hub.cursors["mqtt"] == 1)
    assert "MARKER" not in caplog.text


def test_tls_checks_the_certificate_and_the_name(hub, broker, mqtt, certificate, caplog):
    cert, key = certificate
    port = free_port()
    restart(
        broker, f"listener {port} 127.0.0.1\ncafile {cert}\ncertfile {cert}\nkeyfile {key}\nrequire_certificate true"
    )
    subscriber = broker.subscribe()
    right = {**mqtt, "port": port, "ca_file": cert, "cert_file": cert, "key_file": key}
    for wrong, complaint in [
        ({**right, "ca_file": None}, "certificate is not trusted"),
        ({**right, "host": "localhost"}, "certificate is not trusted"),
        ({**mqtt, "port": port}, "check port and tls"),
    ]:
        caplog.clear()
        hub.start(mqtt=wrong)
        hub.add(100)
        wait_until(lambda complaint=complaint: complaint in caplog.text)
        hub.stop()
    assert not subscriber.messages
    picture = bytes(range(256)) * 30000
    hub.show("door", picture=picture)
    hub.start(mqtt=right)
    wait_until(lambda: subscriber.seqs() == list(range(1, 301)))
    wait_until(lambda: subscriber.payloads("facevote/cameras/door/picture") == [picture])
