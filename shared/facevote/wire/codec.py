"""Messages as ZeroMQ frames: a versioned msgpack header, then one frame for each large array."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

VERSION = 1
MAX_MESSAGE_BYTES = 64 * 2**20
# Below this size an array rides in the header: copying it costs less than sending one more frame.
_INLINE_BYTES = 16 * 2**10
_DTYPES = {"|u1", "<f4"}

Message = TypeVar("Message")


class WireError(ValueError):
    """Frames that are not a message of this version."""


class Tagged(msgspec.Struct, frozen=True, tag=True, array_like=True):
    """The base of every message. It travels as its class name followed by its fields, in order."""


def encode(message: Tagged) -> list[Any]:
    """The frames of a message. They share memory with its arrays."""
    frames: list[Any] = [b""]

    def describe(array: Any) -> tuple[str, tuple[int, ...], bytes | int]:
        if array.nbytes < _INLINE_BYTES:
            return array.dtype.str, array.shape, array.tobytes()
        frames.append(np.ascontiguousarray(array))
        return array.dtype.str, array.shape, len(frames) - 1

    frames[0] = msgspec.msgpack.encode((VERSION, message), enc_hook=describe)
    return frames


class Decoder(Generic[Message]):
    """Decodes and checks the messages of one type or union of types. One thread may use it at a time."""

    def __init__(self, kinds: Any) -> None:
        self._frames: Sequence[Any] = ()
        self._envelope = msgspec.msgpack.Decoder(tuple[int, msgspec.Raw])
        self._body = msgspec.msgpack.Decoder(kinds, dec_hook=self._array)

    def __call__(self, frames: Sequence[Any]) -> Message:
        """Arrays in the result are read-only views of the frames."""
        self._frames = frames
        try:
            version, body = self._envelope.decode(frames[0])
            if version != VERSION:
                raise WireError(f"wire version {version} is not {VERSION}: run the same facevote everywhere")
            return self._body.decode(body)
        except (msgspec.DecodeError, UnicodeDecodeError, IndexError, OverflowError, RecursionError) as error:
            raise WireError(str(error)) from None
        finally:
            self._frames = ()

    def _array(self, _: type, description: Any) -> Any:
        dtype, shape, data = description
        if dtype not in _DTYPES:
            raise ValueError(f"arrays of {dtype!r} are not allowed")
        return np.frombuffer(data if isinstance(data, bytes) else self._frames[data], dtype).reshape(shape)
