"""The settings of MQTT and webhooks."""

from facevote.config.section import Name, Secret, Section


class MqttConfig(Section):
    """An MQTT broker to publish to."""

    host: str
    """The broker's name or address."""


class WebhookConfig(Section):
    """An HTTP endpoint to post events to."""

    name: Name
    """Unique among the webhooks. Its place in the log is stored under this name."""
    url: Secret
    """Where to post."""
