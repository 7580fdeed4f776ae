"""Writes the tables of configuration.md and metrics.md from the code: `python -m docs.reference`."""

import json
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from benchmarks.page import DOCS, fill, table
from facevote.config.loading import sections_in
from facevote.config.service import ServiceConfig
from facevote.metrics import CATALOGUE
from facevote_services.delivery.metrics import METRICS as DELIVERY_METRICS
from facevote_services.hub.metrics import METRICS as HUB_METRICS

_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def _allowed(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(field.annotation))
    bounds = (
        (sign, getattr(rule, key)) for rule in field.metadata for key, sign in _BOUNDS.items() if hasattr(rule, key)
    )
    return ", ".join(f"{sign} {bound}" for sign, bound in bounds)


def _default(field: FieldInfo) -> str:
    default: Any = field.get_default(call_default_factory=True)
    return "required" if field.is_required() else "" if default in (None, ()) else f"`{json.dumps(default)}`"


def _sections(model: type[BaseModel], parent: str = "") -> list[str]:
    texts = []
    for name, field in model.model_fields.items():
        for section in sections_in(field.annotation):
            heading = f"[[{parent}{name}]]" if get_origin(field.annotation) is tuple else f"[{parent}{name}]"
            keys = sorted(section.model_fields.items(), key=lambda key: not key[1].is_required())
            rows = [(f"`{key}`", _default(f), _allowed(f), " ".join((f.description or "").split())) for key, f in keys]
            texts.append(f"## `{heading}`\n\n{table(('Key', 'Default', 'Allowed', 'Meaning'), rows)}")
            texts += _sections(section, f"{parent}{name}.")
    return texts


def tables() -> dict[Path, str]:
    metrics = [*CATALOGUE.values(), *HUB_METRICS, *DELIVERY_METRICS]
    rows = [(f"`{metric.name}`", metric.kind, ", ".join(metric.labels), metric.help) for metric in metrics]
    return {
        DOCS / "configuration.md": "\n\n".join(_sections(ServiceConfig)),
        DOCS / "metrics.md": table(("Metric", "Kind", "Labels", "Meaning"), rows),
    }


if __name__ == "__main__":
    for page, text in tables().items():
        fill(page, "reference", text)
