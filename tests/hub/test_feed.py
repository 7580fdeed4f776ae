from tests.support.broker import Broker
from tests.support.hub import SOURCE, HubProcess
from tests.support.needs import wait_until
from tests.support.receiver import Receiver


def test_a_webhook_gets_what_it_missed_across_a_crash_and_the_last_events_at_shutdown(tmp_path):
    with Receiver() as receiver, HubProcess(tmp_path, webhooks=[{"name": "hook", "url": receiver.url}]) as hub:
        tracker = hub.tracker().visit(1).sync()
        wait_until(lambda: receiver.seqs() == [1, 2, 3])
        receiver.stop()
        tracker.visit(2).see("face.appeared", 3).sync()
        hub.kill()
        receiver.start()
        hub.start()
        wait_until(lambda: receiver.seqs() == [1, 2, 3, 4, 5, 6])
        hub.stop()
        hub.start()
        wait_until(lambda: receiver.seqs() == [1, 2, 3, 4, 5, 6, 7, 8])


def test_the_brokers_state_follows_faces_erasure_and_removal(tmp_path):
    with (
        Broker(tmp_path / "broker") as broker,
        HubProcess(tmp_path, [], mqtt={"host": "127.0.0.1", "port": broker.port}) as hub,
    ):

        def state():
            return {
                topic.rpartition("/")[2]: payload for topic, payload in broker.retained().items() if "/gate/" in topic
            }

        hub.http.post("/api/cameras", json={"name": "gate", "source": SOURCE}).raise_for_status()
        hub.tracker().see("face.appeared", 1, "gate").picture(1, b"jpeg", "gate").sync()
        wait_until(lambda: {b"1", b"jpeg"} <= set(state().values()))
        hub.http.delete("/api/events?camera=gate").raise_for_status()
        wait_until(lambda: b"jpeg" not in state().values())
        hub.http.delete("/api/cameras/gate").raise_for_status()
        wait_until(lambda: not state())
