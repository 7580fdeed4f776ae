import json
import re
import time
from urllib.parse import unquote

from hypothesis import given, settings
from hypothesis import strategies as st

from facevote_services.delivery.topics import level
from tests.support.needs import wait_until

DOOR = "facevote/cameras/door"

# From Home Assistant's components/mqtt: the topic pattern in discovery.py, and each platform's schema.
DISCOVERY_TOPIC = re.compile(r"homeassistant/(\w+)/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config")
ANY_ENTITY = {"name", "unique_id", "device", "origin", "availability", "availability_mode", "qos", "icon"}
REQUIRED = {"sensor": "state_topic", "binary_sensor": "state_topic", "image": "image_topic"}
OPTIONAL = {
    "sensor": {"state_class", "unit_of_measurement"},
    "binary_sensor": {"device_class", "payload_on", "payload_off", "entity_category"},
    "image": {"content_type"},
}


def when_online(broker):
    return wait_until(lambda: (held := broker.retained()).get("facevote/status") == b"online" and held)


def entities(retained):
    return {topic: json.loads(payload) for topic, payload in retained.items() if topic.startswith("homeassistant/")}


def test_discovery_fits_home_assistant_whatever_the_names(hub, broker, mqtt):
    names = [
        "door",
        "Door",
        "a+b",
        "a#b",
        "a b",
        "a_b",
        "a%2Bb",
        "玄関",
        "裏口",
        "{{ 1 }}'\"",
        "$SYS",
        "~",
        "x\ufffe",
        "😀",
    ]
    for index, name in enumerate(names):
        hub.show(name, faces=index, zones={name: 100 + index, "+": 0}, picture=name.encode())
    hub.start(mqtt=mqtt)
    retained = when_online(broker)
    found = entities(retained)
    assert len({entity["unique_id"] for entity in found.values()}) == 6 * len(names)
    assert len({entity["device"]["identifiers"][0] for entity in found.values()}) == len(names)
    values = {}
    for topic, entity in found.items():
        component = DISCOVERY_TOPIC.fullmatch(topic)[1]
        assert entity.keys() <= ANY_ENTITY | OPTIONAL[component] | {REQUIRED[component]}
        assert {retained[source["topic"]] for source in entity["availability"]} == {b"online"}
        value = values[entity["device"]["name"], entity["name"]] = retained[entity[REQUIRED[component]]]
        if component == "binary_sensor":
            assert value.decode() in (entity.get("payload_on", "ON"), entity.get("payload_off", "OFF"))
    for index, name in enumerate(names):
        assert int(values[name, "Faces"]) == index
        assert int(values[name, f"Faces in {name}"]) == 100 + index
        assert values[name, "Last face"] == name.encode()


@settings(derandomize=True)
@given(st.text(min_size=1))
def test_a_name_is_one_topic_level_that_can_be_read_back(name):
    assert unquote(level(name)) == name
    assert level(name).isprintable()
    assert not set(level(name)) & set("+#/")


def test_the_birth_message_brings_discovery_again_and_no_state(hub, broker, mqtt):
    subscriber = broker.subscribe()
    hub.show("door")
    hub.start(mqtt=mqtt)
    topics = entities(when_online(broker))
    subscriber.publish("homeassistant/status", b"online")
    wait_until(lambda: [len(subscriber.payloads(topic)) for topic in topics] == [2, 2, 2, 2])
    assert subscriber.payloads(f"{DOOR}/faces") == [b"0"]


def test_visible_bridges_a_gap_and_goes_off_after_the_delay(hub, broker, mqtt):
    subscriber = broker.subscribe()
    hub.start(mqtt={**mqtt, "off_delay_s": 2})
    for faces in (1, 0, 2, 0):
        changed_s = time.monotonic()
        hub.show("door", faces=faces)
        wait_until(lambda faces=faces: subscriber.payloads(f"{DOOR}/faces")[-1:] == [b"%d" % faces])
    wait_until(lambda: subscriber.payloads(f"{DOOR}/visible") == [b"ON", b"OFF"])
    assert time.monotonic() - changed_s >= 2


def test_a_backlog_brings_no_stale_state(hub, broker, mqtt):
    subscriber = broker.subscribe()
    broker.stop()
    hub.start(mqtt=mqtt)
    hub.show("door", faces=3)
    hub.add(3)
    hub.show("door", online=False)
    broker.start()
    wait_until(lambda: subscriber.seqs() == [1, 2, 3] and subscriber.payloads("facevote/status"))
    heard = [set(subscriber.payloads(f"{DOOR}/{aspect}")) for aspect in ("faces", "visible", "status")]
    assert heard == [{b"0"}, {b"OFF"}, {b"offline"}]


def test_what_is_removed_is_cleared_even_while_either_side_is_down(hub, broker, mqtt):
    hub.show("door")
    hub.start(mqtt=mqtt)
    door_alone = when_online(broker)
    hub.show("door", zones={"mat": 1}, picture=b"face")
    for name in "abc":
        hub.show(name, zones={"mat": 1}, picture=b"face")
    wait_until(lambda: len(entities(broker.retained())) == 20)
    hub.remove("a")
    wait_until(lambda: len(entities(broker.retained())) == 15)
    broker.stop()
    hub.remove("b")
    hub.stop()
    hub.remove("c")
    hub.show("door")
    hub.start(mqtt=mqtt)
    broker.start()
    wait_until(lambda: broker.retained() == door_alone)


def test_a_change_of_settings_clears_the_old_topics(hub, broker, mqtt):
    hub.show("door", picture=b"face")
    hub.start(mqtt=mqtt)
    when_online(broker)
    hub.stop()
    hub.start(mqtt={**mqtt, "topic_prefix": "new/", "discovery": False, "pictures": False})
    expected = {"new/status", *(f"new/cameras/door/{aspect}" for aspect in ("faces", "visible", "status"))}
    wait_until(lambda: broker.retained().keys() == expected)


def test_no_picture_stays_once_it_is_erased_or_the_service_stops(hub, broker, mqtt):
    hub.start(mqtt=mqtt)
    for picture in (b"one", None, b"two"):
        hub.show("door", picture=picture)
        wait_until(lambda picture=picture: broker.retained().get(f"{DOOR}/picture") == picture)
    hub.stop()
    wait_until(lambda: f"{DOOR}/picture" not in broker.retained())
