import contextlib

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from facevote.wire.codec import VERSION, Decoder, WireError, encode
from facevote.wire.hub_messages import ToHub, ToTracker
from facevote.wire.worker_messages import Done, FromWorkers, ToCapture, Work
from tests.support.nonsense import Nonsense

KINDS = FromWorkers, ToCapture, Work, ToHub, ToTracker


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from(["u1", "f4"]).flatmap(lambda kind: arrays(kind, array_shapes(max_dims=3, min_side=0, max_side=40)))
)
def test_arrays_of_any_shape_and_stride_come_back_the_same(array):
    for sent in array, array.T, array[::2]:
        frames = [bytes(frame) for frame in encode(Done("skin", 1, sent))]
        np.testing.assert_array_equal(Decoder(Done)(frames).answer, sent, strict=True)


@pytest.mark.parametrize(
    "array",
    [["|O", [1], bytes(8)], ["|u1", [2**40, 2**40], b""], ["|u1", [4], 7], ["<f4", [1], b"abc"], [[], [], []], "text"],
)
def test_an_array_that_is_not_plain_or_not_whole_is_refused(array):
    with pytest.raises(WireError):
        Decoder(Done)([msgspec.msgpack.encode((VERSION, ("Done", "skin", 1, array)))])


def test_another_version_is_named():
    with pytest.raises(WireError, match="wire version 99"):
        Decoder(Done)([msgspec.msgpack.encode((99, ()))])


@pytest.mark.parametrize("kinds", KINDS, ids=range(len(KINDS)))
def test_garbled_frames_give_a_message_or_a_wire_error(kinds):
    nonsense, decode, decoded = Nonsense(seed=1), Decoder(kinds), 0
    for _ in range(2000):
        with contextlib.suppress(WireError):
            decoded += isinstance(decode(nonsense.garbled(kinds)), kinds)
    assert 0 < decoded < 2000
