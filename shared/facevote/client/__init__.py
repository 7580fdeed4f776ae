"""Talking to a running service. Nothing here loads OpenCV, ONNX Runtime or NumPy."""

from facevote.client.boxes import watch_boxes
from facevote.client.service import Service, ServiceError, UnreachableError
from facevote.client.subscription import AsyncSubscription, Gap, Subscription, subscribe, subscribe_async

__all__ = [
    "AsyncSubscription",
    "Gap",
    "Service",
    "ServiceError",
    "Subscription",
    "UnreachableError",
    "subscribe",
    "subscribe_async",
    "watch_boxes",
]
