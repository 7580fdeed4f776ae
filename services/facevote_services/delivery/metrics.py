"""The metrics of delivery. A `destination` is `mqtt` or `webhook:NAME`."""

from facevote.metrics import Metric

_LABELS = ("destination",)

BACKLOG = Metric(
    "facevote_delivery_backlog", "gauge", _LABELS, "Events in the log that a destination is not yet done with."
)
UP = Metric("facevote_delivery_up", "gauge", _LABELS, "0 from a destination's failure until its next success, else 1.")
DELIVERED = Metric("facevote_delivery_delivered_total", "counter", _LABELS, "Events that a destination acknowledged.")
RETRIED = Metric("facevote_delivery_retried_total", "counter", _LABELS, "Attempts that failed and will be made again.")
REFUSED = Metric(
    "facevote_delivery_refused_total",
    "counter",
    _LABELS,
    "Events that a webhook refused for good, and state messages that the broker refused.",
)
MISSED = Metric(
    "facevote_delivery_missed_total",
    "counter",
    _LABELS,
    "Events that retention or erasure removed before a destination reached them.",
)

METRICS = (BACKLOG, UP, DELIVERED, RETRIED, REFUSED, MISSED)
