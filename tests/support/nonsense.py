"""Seeded messages that have the right types and senseless values, and frames that are not messages at all."""

import json
import math
import random
from datetime import UTC, datetime

import msgspec.inspect as types
import numpy as np

from facevote.wire.codec import encode

_TIMES = [
    datetime(2027, 1, 1, tzinfo=UTC),
    datetime(2027, 1, 1),
    datetime.min.replace(tzinfo=UTC),
    datetime.max.replace(tzinfo=UTC),
]
_SHAPES = [(), (0,), (3,), (0, 5), (1, 1), (2, 5), (2, 15), (8, 8), (4, 4, 2), (64, 64), (32, 32, 2), (1, 64, 64)]


class Nonsense:
    """`words` gives the values to choose from for fields of these names, so that messages refer to one another."""

    def __init__(self, seed, **words):
        self._random = random.Random(seed)
        self._words = {"analysis": ["{}", "{}", "{", json.dumps({"skin_model": "absent.npz"})]} | words
        self._types = {}

    def message(self, kinds):
        if kinds not in self._types:
            self._types[kinds] = types.type_info(kinds)
        return self._value(self._types[kinds])

    def garbled(self, kinds):
        pick = self._random
        header, *rest = (bytes(frame) for frame in encode(self.message(kinds)))
        at = pick.randrange(min(len(header), 200))
        header = pick.choice(
            [
                header[:at],
                header[:at] + pick.randbytes(1) + header[at + 1 :],
                header[:at] + pick.randbytes(4) + header[at:],
                header[:at] + b"\x91" * 5000,
                header[:at] + b"\xdd\xff\xff\xff\xff",
                pick.randbytes(pick.randrange(40)),
            ]
        )
        return [header, *rest[pick.randrange(2) :]]

    def _value(self, kind):
        pick = self._random.choice
        match kind:
            case types.StructType():
                return kind.cls(**{field.name: self._field(field) for field in kind.fields})
            case types.NamedTupleType():
                return kind.cls(*map(self._field, kind.fields))
            case types.DataclassType():
                return kind.cls(*map(self._field, kind.fields))
            case types.UnionType():
                return self._value(pick(kind.types))
            case types.LiteralType():
                return pick(kind.values)
            case types.TupleType():
                return tuple(map(self._value, kind.item_types))
            case types.CollectionType():
                return [self._value(kind.item_type) for _ in range(pick([0, 1, 2, 5]))]
            case types.DictType():
                return {self._value(kind.key_type): self._value(kind.value_type) for _ in range(pick([0, 2]))}
            case types.CustomType():
                dtype, level = pick([("u1", 0), ("u1", 255), ("f4", 1), ("f4", math.nan), ("f4", -1e30)])
                return np.full(pick(_SHAPES), level, dtype)
        return pick(
            {
                types.IntType: [0, 1, 1, 2, 64, -1, 2**31, 2**64 - 1, -(2**63)],
                types.FloatType: [0.0, 0.5, 1.0, -1.0, 1e300, math.inf, -math.inf, math.nan],
                types.StrType: ["", "a", "é\n\0", "x" * 300],
                types.BytesType: [b"", b"\xff\xd8"],
                types.BoolType: [False, True],
                types.NoneType: [None],
                types.DateTimeType: _TIMES,
            }[type(kind)]
        )

    def _field(self, field):
        if field.name in self._words and self._random.random() < 0.9:
            return self._random.choice(self._words[field.name])
        return self._value(field.type)
