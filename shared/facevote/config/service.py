"""The whole config file."""

from collections import Counter
from typing import Self

from pydantic import Field, model_validator

from facevote.config.camera import MAX_CAMERAS, CameraConfig
from facevote.config.cluster import ClusterConfig
from facevote.config.delivery import MqttConfig, WebhookConfig
from facevote.config.hub import HttpConfig, StorageConfig
from facevote.config.section import Section
from facevote.config.workers import WorkersConfig


class ServiceConfig(Section):
    """Everything that `facevote run` can be told."""

    http: HttpConfig = HttpConfig()
    storage: StorageConfig = StorageConfig()
    workers: WorkersConfig = WorkersConfig()
    cluster: ClusterConfig = ClusterConfig()
    mqtt: MqttConfig | None = None
    webhooks: tuple[WebhookConfig, ...] = Field((), max_length=100)
    cameras: tuple[CameraConfig, ...] = Field((), max_length=MAX_CAMERAS)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for kind, entries in (("cameras", self.cameras), ("webhooks", self.webhooks)):
            for name, count in Counter(entry.name for entry in entries).items():
                if count > 1:
                    raise ValueError(f"{count} {kind} are named {name!r}; give each its own name")
        return self
