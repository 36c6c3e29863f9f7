"""Opening a video file, and telling whether all of it is there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

from vos.core.errors import VosError
from vos.io.images import check_pixel_limit

REPAIR_REMEDY = "Copy it again from the camera, or save what is left with `ffmpeg -i FILE mended.mp4`."
# Cameras write tags that are not UTF-8, which PyAV refuses before version 19.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


@contextmanager
def open_stream(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """Open the first video stream. A fault in decoding inside the block becomes a `VosError` too."""
    try:
        _check_whole(path)
        # An absolute path is never taken for a URL, and a playlist inside the file may not name one.
        options = {"protocol_whitelist": "file"}
        with av.open(str(path.absolute()), container_options=options, **_ANY_TAGS) as container:
            streams = [
                stream for stream in container.streams.video if Disposition.attached_pic not in stream.disposition
            ]
            if not streams or streams[0].codec_context is None or container.format.name == "tty":
                raise VosError("holds no video that can be decoded", "Give a video such as an H.264 MP4.", path=path)
            decoder = streams[0].codec_context
            check_pixel_limit(decoder.height, decoder.width, path)
            decoder.thread_type, decoder.thread_count = "AUTO", 2
            yield container, streams[0]
    except OSError as error:
        raise VosError(
            f"cannot be read ({error.strerror})", "Check the file and its permissions.", path=path
        ) from error
    except av.FFmpegError as error:
        raise VosError("is empty, cut short, damaged or not a video", REPAIR_REMEDY, path=path) from error


def _check_whole(path: Path) -> None:
    """Refuse an MP4, MOV, AVI or Matroska file that is shorter than its own structure says.

    FFmpeg just stops early on these. Bytes are compared, since whole files often state a wrong number of frames.
    """
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(8)
        file.seek(0)
        if head[:4] == b"\x1aE\xdf\xa3":
            promised = _matroska_end(file)
        elif head[:4] == b"RIFF":
            promised = _riff_end(file)
        else:
            promised = _boxes_end(file) if head[4:] in (b"ftyp", b"moov", b"wide", b"mdat") else size
    if promised > size:
        raise VosError(f"is cut short ({size:,} of at least {promised:,} bytes)", REPAIR_REMEDY, path=path)


def _boxes_end(file: BinaryIO) -> int:
    start = end = 0
    while len(head := file.read(16)) == 16:
        length = int.from_bytes(head[8:] if head[:4] == b"\0\0\0\1" else head[:4])
        if not 8 <= length < 2**48:  # The last box, or a maker's trailer that is no box.
            break
        start += length
        if head[4:8] in (b"mdat", b"moov", b"moof"):
            end = start
        file.seek(start)
    return end


def _riff_end(file: BinaryIO) -> int:
    end = 0
    while (head := file.read(8))[:4] == b"RIFF" and head[4:] != b"\xff" * 4:  # All ones: streamed, length unknown.
        end = file.tell() + int.from_bytes(head[4:], "little")
        file.seek(end + end % 2)
    return end


def _matroska_end(file: BinaryIO) -> int:
    end = 0
    for _ in ("header", "segment"):
        file.seek(end + 4)
        field = file.read(8).ljust(8, b"\xff")
        width = max(1, 9 - field[0].bit_length())
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(field[:width]) & unknown
        if length == unknown:
            return 0
        end += 4 + width + length
    return end
