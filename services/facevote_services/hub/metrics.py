"""The metrics that the hub itself measures."""

from typing import Literal

from facevote.metrics import Metric

METRICS: list[Metric] = []


def _own(name: str, kind: Literal["counter", "gauge"], labels: str, help: str) -> Metric:
    METRICS.append(Metric(f"facevote_{name}", kind, tuple(labels.split()), help))
    return METRICS[-1]


_WORKER = "node role worker"

BUILD_INFO = _own("build_info", "gauge", "version", "Always 1.")
HEALTHY = _own("healthy", "gauge", "", "1 while /healthz finds no problem.")
CAMERA_UP = _own("camera_up", "gauge", "camera", "1 while the camera is online. A paused camera has no series.")
CAMERA_INFO = _own("camera_info", "gauge", "camera node", "Always 1, for the node that runs the camera.")
TRACKS_OPEN = _own("tracks_open", "gauge", "camera", "Faces in view.")
TRACKS = _own("tracks_total", "counter", "camera", "Faces that have appeared.")
ZONE_FACES = _own("zone_faces", "gauge", "camera zone", "Faces in the zone.")
EVENTS = _own("events_total", "counter", "type", "Events stored.")
EVENTS_REMOVED = _own("events_removed_total", "counter", "cause", "Events removed for age or size, or erased.")
SUBSCRIBERS = _own("subscribers", "gauge", "transport", "ZeroMQ, server-sent-events and WebSocket subscribers.")
WORKER_UP = _own("worker_up", "gauge", _WORKER, "1 while the worker makes progress.")
WORKER_CPU = _own("worker_cpu_seconds_total", "counter", _WORKER, "CPU time of the worker and those that it replaced.")
WORKER_MEMORY = _own("worker_memory_bytes", "gauge", _WORKER, "Memory of the worker.")
NODE_CORES = _own("node_cores", "gauge", "node", "CPU cores that the node may use.")
LOG_HEAD = _own("log_head_seq", "gauge", "", "The seq of the newest event.")
LOG_WRITABLE = _own("log_writable", "gauge", "", "0 while the event log cannot be written and analysis is paused.")
LOG_BYTES = _own("log_bytes", "gauge", "", "Size of the event log's files.")
PICTURE_BYTES = _own("picture_bytes", "gauge", "", "Size of the stored pictures.")
PICTURES_DROPPED = _own("pictures_dropped_total", "counter", "", "Pictures given up for want of room on the disk.")
DISK_FREE = _own("disk_free_bytes", "gauge", "", "Room on the data folder's disk.")
DISK_SIZE = _own("disk_size_bytes", "gauge", "", "Size of the data folder's disk.")
