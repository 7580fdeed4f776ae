"""Finds whole H.264 frames that went missing, which FFmpeg conceals without reporting it.

Reference pictures are numbered in their slice headers. Section numbers are those of ITU-T H.264.
"""

import re
from collections.abc import Iterator

_START_CODE = re.compile(b"\0\0\1")
_SLICE, _IDR_SLICE, _SEQUENCE_PARAMETERS = 1, 5, 7
_PROFILES_WITH_CHROMA_FORMAT = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}


class _Bits:
    """Reads a unit's fields. Past its end, it raises ValueError."""

    def __init__(self, data: memoryview) -> None:
        payload = bytes(data).replace(b"\0\0\3", b"\0\0")
        self._value, self._left = int.from_bytes(payload), 8 * len(payload)

    def take(self, count: int) -> int:
        self._left -= count
        field = self._value >> self._left
        self._value -= field << self._left
        return field

    def golomb(self) -> int:
        return self.take(2 * (self._left - self._value.bit_length()) + 1) - 1


class H264Gaps:
    """Follows one stream's packets, in order."""

    def __init__(self, extradata: bytes) -> None:
        self._number_bits = 0
        self._previous: int | None = None
        self._length_bytes = 0
        if len(extradata) > 8 and extradata[0] == 1:
            # MP4 and Matroska put a length before each unit, in place of a start code.
            self._length_bytes = (extradata[4] & 3) + 1
            self._read_parameters(memoryview(extradata)[9:])
        else:
            self.follows_gap(memoryview(extradata))

    def follows_gap(self, packet: memoryview) -> bool:
        """Whether a reference picture is missing before this packet."""
        for start in self._unit_starts(packet):
            kind = packet[start] & 31
            if kind == _SEQUENCE_PARAMETERS:
                self._read_parameters(packet[start + 1 : start + 512])
            elif kind == _IDR_SLICE:
                self._previous = 0
                break
            elif kind == _SLICE:
                return self._number_bits > 0 and self._skips(packet[start + 1 : start + 13], packet[start] >= 32)
        return False

    def forget(self) -> None:
        """Packets were left out on purpose."""
        self._previous = None

    def _unit_starts(self, packet: memoryview) -> Iterator[int]:
        at = 0
        while True:
            if self._length_bytes:
                start = at + self._length_bytes
                at = start + int.from_bytes(packet[at:start])
            else:
                start = at = code.end() if (code := _START_CODE.search(packet, at)) else len(packet)
            if start >= len(packet):
                return
            yield start

    def _skips(self, header: memoryview, is_reference: bool) -> bool:
        bits = _Bits(header)  # 7.3.3
        try:
            for _ in ("first macroblock", "slice type", "parameter set"):
                bits.golomb()
            number = bits.take(self._number_bits)
        except ValueError:
            return False
        modulus = 1 << self._number_bits
        skipped = self._previous is not None and (number - self._previous) % modulus > 1  # 7.4.3
        self._previous = number if is_reference else (number - 1) % modulus
        return skipped

    def _read_parameters(self, unit: memoryview) -> None:
        try:
            self._number_bits = _number_bits(_Bits(unit))
        except ValueError:
            self._number_bits = 0


def _number_bits(bits: _Bits) -> int:
    """The width of the picture number, or 0 where gaps in it mean nothing or it is not found (7.3.2.1.1)."""
    profile = bits.take(24) >> 16
    bits.golomb()
    if profile in _PROFILES_WITH_CHROMA_FORMAT:
        separate_planes = bits.golomb() == 3 and bits.take(1)
        bits.golomb()
        bits.golomb()
        has_scaling_lists = bits.take(2) & 1
        if separate_planes or has_scaling_lists:
            return 0
    width = bits.golomb() + 4
    order_type = bits.golomb()
    if order_type == 0:
        bits.golomb()
    bits.golomb()
    gaps_allowed = bits.take(1)
    return 0 if gaps_allowed or order_type == 1 or width > 16 else width
