"""Which packet of a video file holds which frame, found from the packets and never from the header.

Packets are numbered in file order, and that number goes through the decoder in place of the timestamp.
So every decoded frame says which it is, whatever the container's timestamps are worth.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from vos.core.errors import VosError
from vos.io.orientation import Orientation
from vos.io.video.container import REPAIR_REMEDY, open_stream

_ONE_FRAME_A_PACKET = {"h264", "hevc", "vp9", "av1", "mjpeg", "prores", "ffv1", "mpeg4"}


class Keyframe(NamedTuple):
    """A packet at which decoding can start."""

    position: int
    number: int
    offset: int | None
    timestamp: int


@dataclass(frozen=True)
class FileIndex:
    path: Path
    container: str
    codec: str
    pixel_format: str
    stored_size: tuple[int, int]
    pixel_aspect: Fraction
    """A stored pixel's width over its height."""
    orientation: Orientation
    packet_numbers: list[int]
    """For each frame, in display order."""
    times: list[float]
    fps: float
    keyframes: list[Keyframe]
    regular: bool
    """Every packet is a shown frame, and timestamps give their order."""


class _Packet(NamedTuple):
    pts: int | None
    dts: int | None
    offset: int | None
    key: bool
    hidden: bool


def packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    return (packet for packet in container.demux(stream) if packet.size)


def decode(stream: av.VideoStream, packet: av.Packet, number: int) -> list[av.VideoFrame]:
    packet.pts = packet.dts = number
    return stream.decode(packet)


def build_index(path: Path) -> FileIndex:
    """Read through the packets once. Only a file with unusable timestamps is decoded as well."""
    with open_stream(path) as (container, stream):
        table: list[_Packet] = []
        flagged: list[int] = []
        first: list[av.VideoFrame] = []
        for number, packet in enumerate(packets(container, stream)):
            flagged += [number] * packet.is_corrupt
            table.append(_Packet(packet.pts, packet.dts, packet.pos, packet.is_keyframe, packet.is_discard))
            first = first or decode(stream, packet, number)
        first = first or stream.decode(None)
        if not first:
            raise VosError("holds no frames", REPAIR_REMEDY, path=path)
        kind, codec = container.format.name.split(",")[0], stream.codec_context.codec.canonical_name
        if kind == "mxf" and len(table) < (stream.duration or 0):  # It counts its frames.
            flagged.append(len(table))
        for number in flagged:  # Where MPEG-TS files were joined, the packet just before the new keyframe is flagged.
            if kind != "mpegts" or not any(row.key for row in table[number + 1 : number + 3]):
                raise VosError(f"is cut short or damaged near frame {number}", REPAIR_REMEDY, path=path)
        if kind == "mpegts" and container.streams.video[1:] and (table[-1].offset or 0) < 0.9 * (container.size or 0):
            raise VosError("was joined from videos of different kinds", "Give each part on its own.", path=path)
        ordered = kind in ("mov", "matroska") or (kind == "avi" and codec == "mjpeg")
        packet_numbers = _by_timestamp(table) if ordered and codec in _ONE_FRAME_A_PACKET else []
        trusted = bool(packet_numbers) and packet_numbers[0] == first[0].pts
        if not trusted:
            packet_numbers = _by_decoding(path)
        times, fps = _frame_times(
            [table[number] for number in packet_numbers], stream, joined=kind in ("mpegts", "mpeg")
        )
        keyframes = [
            Keyframe(position, number, row.offset, row.pts or row.dts or 0)
            for position, number in enumerate(packet_numbers)
            if (row := table[number]).key
        ]
        aspect = Fraction(str(stream.sample_aspect_ratio or 1))
        picture = first[0].format.name, (first[0].height, first[0].width), aspect, _display_orientation(first[0])
        return FileIndex(
            path,
            kind,
            codec,
            *picture,
            packet_numbers,
            times,
            fps,
            keyframes,
            trusted and len(packet_numbers) == len(table),
        )


def _by_timestamp(table: list[_Packet]) -> list[int]:
    # A clip trimmed on a phone keeps hidden packets, which later frames are decoded from.
    shown = [number for number, row in enumerate(table) if not row.hidden]
    stamps = {stamp: number for number in shown if (stamp := table[number].pts) is not None}
    return [stamps[stamp] for stamp in sorted(stamps)] if len(stamps) == len(shown) else []


def _by_decoding(path: Path) -> list[int]:
    with open_stream(path) as (container, stream):
        numbered = enumerate(packets(container, stream))
        stamps = [frame.pts for number, packet in numbered for frame in decode(stream, packet, number)]
        return [stamp for stamp in stamps + [frame.pts for frame in stream.decode(None)] if stamp is not None]


def _frame_times(shown: list[_Packet], stream: av.VideoStream, *, joined: bool) -> tuple[list[float], float]:
    nominal = float(stream.guessed_rate or stream.average_rate or 25)
    stamps = [row.pts for row in shown if row.pts is not None]
    if joined and len(stamps) > 1:  # Each part has a clock of its own, which may start anywhere.
        gaps = np.diff(stamps)
        usual = np.percentile(gaps, 50, method="higher")
        stamps = [0, *np.where((gaps > 0) & (gaps <= 25 * usual), gaps, usual).cumsum().tolist()]
    stamps = sorted(set(stamps))
    if len(stamps) < max(2, len(shown)) or not stream.time_base:
        return [position / nominal for position in range(len(shown))], nominal
    times = [float((stamp - stamps[0]) * stream.time_base) for stamp in stamps]
    # Matroska rounds timestamps to milliseconds, so the nominal rate is the truer one where they agree.
    steady = abs(times[-1] - (len(times) - 1) / nominal) < 0.002
    return times, nominal if steady else (len(times) - 1) / times[-1]


def _display_orientation(frame: av.VideoFrame) -> Orientation:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()  # (x, y) is shown at (ax + cy, bx + dy).
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)
