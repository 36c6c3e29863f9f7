import pickle
import struct
from fractions import Fraction
from importlib.util import find_spec

import av
import numpy as np
import pytest
from PIL import Image

from vos import Video, VosError
from vos.io import images
from vos.io.video import decoding, find_videos, write_video

COUNT = 40
CODECS = {
    "h264": ("libx264", {"preset": "veryfast", "x264-params": "keyint=12:bframes=3:b-adapt=0:scenecut=0"}),
    "h264-open": ("libx264", {"preset": "veryfast", "x264-params": "keyint=10:bframes=3:b-adapt=0:open-gop=1"}),
    "hevc": ("libx265", {"preset": "ultrafast", "x265-params": "keyint=10:bframes=3:log-level=none:pools=none"}),
    "vp9": ("libvpx-vp9", {"g": "12", "cpu-used": "8", "crf": "20"}),
    "av1": ("libsvtav1", {"g": "12", "preset": "12", "svtav1-params": "lp=1"}),
    "mjpeg": ("mjpeg", {}),
    "mpeg2": ("mpeg2video", {"g": "12", "bf": "2"}),
    "mpeg4": ("mpeg4", {"g": "12", "bf": "2"}),
}


def numbered(number, size=(64, 96)):
    """Six stripes that spell the number in binary, with a red corner at the top left."""
    bits = (number >> (np.arange(size[1]) * 6 // size[1])) & 1
    frame = np.tile((40 + 170 * bits).astype(np.uint8)[None, :, None], (size[0], 1, 3))
    frame[:16, :16] = 220, 30, 30
    return frame


def number_of(frame):
    assert frame.dtype == np.uint8 and frame[8, 8, 0] > frame[8, 8, 1] + 100, "not upright RGB"
    centres = ((np.arange(6) + 0.5) * frame.shape[1] / 6).astype(int)
    return int(((frame[-12, centres, 1] > 125) << np.arange(6)).sum())


def encode(
    path, codec="h264", *, pixels=None, size=(64, 96), stamps=None, turn=0, mirror=False, sound=False, **options
):
    name, settings = CODECS[codec]
    with av.open(str(path), "w", options=options) as container:
        audio = container.add_stream("aac", 8000, layout="mono") if sound else None
        stream = container.add_stream(name, 25, settings)
        context = stream.codec_context
        context.height, context.width = size[::-1] if turn % 180 else size
        context.pix_fmt = pixels or ("yuvj420p" if codec == "mjpeg" else "yuv420p")
        if turn or mirror:
            stream.set_display_rotation(turn, hflip=mirror)
        if pixels == "yuv420p10le":  # Tagged as a phone's HDR is.
            context.color_trc, context.color_primaries, context.colorspace = 18, 9, 9
        for number, stamp in enumerate(stamps or range(COUNT)):
            stored = np.rot90(numbered(number, size)[:, :: -1 if mirror else 1], -turn // 90)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(stored), "rgb24")
            frame.pts, frame.time_base = stamp, Fraction(1, 25)
            container.mux(stream.encode(frame))
            if audio:
                samples = av.AudioFrame.from_ndarray(np.zeros((1, 400), np.float32), "fltp", "mono")
                samples.sample_rate, samples.pts = 8000, 400 * number
                container.mux(audio.encode(samples))
        container.mux(stream.encode() + (audio.encode() if audio else []))
    return path


UNEVEN = [0, *np.cumsum(np.random.default_rng(0).integers(1, 6, COUNT - 1)).tolist()]
FILES = {
    **{f"h264.{kind}": {} for kind in ("mp4", "MOV", "mkv", "avi", "ts")},
    **{f"hevc.{kind}": {"codec": "hevc"} for kind in ("mp4", "mov", "mkv")},
    **{f"{codec}.{kind}": {"codec": codec} for codec in ("vp9", "av1") for kind in ("mp4", "mkv")},
    **{f"mjpeg.{kind}": {"codec": "mjpeg"} for kind in ("avi", "mov", "mkv")},
    **{f"open.{kind}": {"codec": "h264-open"} for kind in ("mp4", "avi")},
    **{f"turned{turn}.mp4": {"turn": turn} for turn in (90, 180, 270)},
    **{f"mirrored{turn}.mov": {"turn": turn, "mirror": True} for turn in (0, 90)},
    **{f"uneven.{kind}": {"stamps": UNEVEN} for kind in ("mp4", "mkv")},
    "uneven.avi": {"codec": "mjpeg", "stamps": UNEVEN},
    "mpeg4.avi": {"codec": "mpeg4"},
    "bare.h264": {},
    "bare.hevc": {"codec": "hevc"},
    "broadcast.mxf": {"codec": "mpeg2"},
    "h264.mxf": {},
    "ten-bit.mov": {"codec": "hevc", "pixels": "yuv420p10le", "turn": 270},
    "ten-bit.mp4": {"pixels": "yuv420p10le"},
    "odd.mp4": {"pixels": "yuv444p", "size": (65, 99)},
    "odd.webm": {"codec": "vp9", "size": (65, 99)},
    "not a multiple of 16.mp4": {"size": (66, 102)},
    "with sound é:1.mp4": {"sound": True},
    "sound.mkv": {"sound": True},
    "fragmented.mp4": {"movflags": "frag_keyframe+empty_moov"},
    "streamed.mkv": {"live": "1"},
}
READERS = ["av", pytest.param("decord", marks=pytest.mark.skipif(not find_spec("decord"), reason="needs decord"))]


def assert_exact(video, numbers):
    count = len(numbers)
    assert len(video) == count
    assert [number_of(frame) for frame in video] == list(numbers)
    for order in (range(count - 1, -1, -1), range(1, count, 7), np.random.default_rng(1).integers(0, count, 25)):
        assert [number_of(frame) for frame in video.read(order)] == [numbers[index] for index in order]
    assert number_of(video[-1]) == numbers[-1]


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("name", FILES)
def test_every_read_gives_the_right_frame(tmp_path, monkeypatch, name, reader):
    monkeypatch.setattr(decoding, "_HELD_PIXELS", 64 * 96 * 7)
    video = Video(encode(tmp_path / name, **FILES[name]), reader=reader)
    assert video.size == video[0].shape[:2] == FILES[name].get("size", (64, 96))
    assert_exact(video, range(COUNT))
    stamps = np.array(FILES[name].get("stamps", range(COUNT)))
    assert video.times == pytest.approx((stamps - stamps[0]) / 25, abs=0.002)


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "h264.avi", "hevc.mov", "av1.mp4", "fragmented.mp4"])
def test_a_late_frame_is_reached_by_seeking(tmp_path, monkeypatch, name):
    video, decoded, decode = Video(encode(tmp_path / name, **FILES[name])), [], decoding.decode
    monkeypatch.setattr(decoding, "decode", lambda *given: decoded.append(given[2]) or decode(*given))
    assert number_of(video[38]) == 38
    assert min(decoded) >= 24


def test_decord_is_used_only_where_it_is_exact(tmp_path):
    pytest.importorskip("decord")
    names = "h264.mp4", "hevc.mp4", "av1.mp4", "uneven.mp4"
    readers = [Video(encode(tmp_path / name, **FILES[name]), reader="decord").reader for name in names]
    assert readers == ["decord", "av", "av", "av"]


@pytest.mark.parametrize("reader", READERS)
def test_a_trimmed_clip_starts_where_a_player_starts(tmp_path, reader):
    path = encode(tmp_path / "trimmed.mp4", stamps=range(-5, COUNT - 5))
    assert_exact(Video(path, reader=reader), range(5, COUNT))


@pytest.mark.parametrize("stated", [0, 7, 4000])
def test_a_wrong_count_in_the_header_changes_nothing(tmp_path, stated):
    path = encode(tmp_path / "clip.avi", "mjpeg")
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"avih") + 24, stated)
    struct.pack_into("<I", data, data.index(b"strh") + 40, stated)
    path.write_bytes(data)
    with av.open(path) as container:
        assert container.streams.video[0].frames == stated
    assert_exact(Video(path), range(COUNT))


def test_a_makers_trailer_is_not_truncation(tmp_path):
    path = encode(tmp_path / "clip.mp4")
    path.write_bytes(path.read_bytes() + b"\x00\x00\x41\x0aSEFH and more camera data")
    assert len(Video(path)) == COUNT


@pytest.mark.parametrize("kept", [0, 0.05, 0.7, 0.97])
@pytest.mark.parametrize("name", ["end.mp4", "front.mp4", "clip.mkv", "clip.avi"])
def test_a_truncated_file_is_refused(tmp_path, name, kept):
    path = encode(tmp_path / name, **({"movflags": "faststart"} if name == "front.mp4" else {}))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(VosError, match=rf"{name}: .*cut short"):
        Video(path)


def test_damage_inside_a_file_is_an_error_not_a_shifted_frame(tmp_path):
    path = encode(tmp_path / "clip.mp4")
    with av.open(path) as container:
        start, size = [(packet.pos, packet.size) for packet in container.demux()][24]
    data = bytearray(path.read_bytes())
    data[start : start + size] = bytes(size)
    path.write_bytes(data)
    seen = []
    with pytest.raises(VosError, match="damaged"):
        for frame in Video(path):
            seen.append(number_of(frame))
    assert seen == list(range(len(seen))) and len(seen) > 12


def test_what_is_no_video_is_named(tmp_path):
    (tmp_path / "notes.txt").write_text("row 7\n" * 500)
    for name, cause in [
        ("absent.mp4", "does not exist"),
        ("notes.txt", "holds no video|not a video"),
        (".", "no frames"),
    ]:
        with pytest.raises(VosError, match=cause):
            Video(tmp_path / name)


def test_frames_over_the_limit_are_refused(tmp_path, monkeypatch):
    path = encode(tmp_path / "clip.mp4")
    monkeypatch.setattr(images, "MAX_PIXELS", 5000)
    with pytest.raises(VosError, match=r"too large \(96×64"):
        Video(path)


def test_a_folder_reads_in_natural_order(tmp_path):
    for number in range(12):
        Image.fromarray(numbered(number)).save(tmp_path / ("F{}.JPG" if number % 2 else "f{}.png").format(number))
    for junk in ("._f1.png", "Thumbs.db", "f3.json"):
        (tmp_path / junk).write_text("junk")
    video = pickle.loads(pickle.dumps(Video(tmp_path)))
    assert_exact(video, range(12))
    assert (video.name, video.frame_names[:3]) == (tmp_path.name, ["f0", "F1", "f2"])
    with pytest.raises(IndexError):
        video[12]

    Image.fromarray(numbered(0, (32, 48))).save(tmp_path / "f12.png")
    with pytest.raises(VosError, match=r"f12\.png: is 48×32, but the first frame is 96×64"):
        list(Video(tmp_path))
    Image.fromarray(numbered(0)).save(tmp_path / "f0.jpg")
    with pytest.raises(VosError, match="two frames of one name"):
        Video(tmp_path)


def test_find_videos_skips_masks_results_and_system_files(tmp_path):
    wanted = ["a2.MP4", "a10.mov", "set/JPEGImages/bear/0.jpg"]
    others = ["a2.png", "._a2.mp4", "__MACOSX/b.mp4", "set/Annotations/bear/0.png", "a2.overlay.mp4"]
    for name in [*wanted, *others, "out/.vos/a2/record.json", "out/a2/0.png"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "set" / "loop").symlink_to(tmp_path)
    found = find_videos([tmp_path, tmp_path / "a2.MP4"])
    assert found == [tmp_path / "a2.MP4", tmp_path / "a10.mov", tmp_path / "set/JPEGImages/bear"]


@pytest.mark.parametrize("times", [None, [stamp / 25 for stamp in UNEVEN]])
def test_written_video_suits_a_browser_and_keeps_time(tmp_path, times):
    path = tmp_path / "out.mp4"
    write_video(path, (numbered(number, (65, 99)) for number in range(COUNT)), fps=30000 / 1001, times=times)
    with av.open(path) as container:
        assert (container.streams.video[0].name, container.streams.video[0].codec_context.pix_fmt) == (
            "h264",
            "yuv420p",
        )
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    video, expected = Video(path), np.array(times or np.arange(COUNT) * 1001 / 30000)
    assert_exact(video, range(COUNT))
    assert video.times == pytest.approx(expected - expected[0], abs=1e-4)
    assert video[0][8, 8].tolist() == pytest.approx([220, 30, 30], abs=8)


def join(path, *parts):
    path.write_bytes(b"".join(encode(path, **part).read_bytes() for part in parts))
    return path


@pytest.mark.parametrize("codec", ["h264", "hevc", "mpeg2"])
@pytest.mark.parametrize("start", [0, 7, 25, 90_000])
def test_joined_transport_streams_are_one_video(tmp_path, codec, start):
    parts = ({"codec": codec, "stamps": range(first, first + 25)} for first in (0, start))
    video = Video(join(tmp_path / "day.ts", *parts))
    assert_exact(video, [*range(25)] * 2)
    assert video.times == pytest.approx(np.arange(50) / 25)


def test_no_frames_are_dropped_in_silence(tmp_path):
    with pytest.raises(VosError, match="joined from videos of different kinds"):
        Video(join(tmp_path / "day.ts", {}, {"mpegts_start_pid": "300"}))
    path = encode(tmp_path / "clip.mxf")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(VosError, match="cut short"):
        Video(path)


def test_a_transport_stream_that_lost_packets_is_refused(tmp_path):
    path = encode(tmp_path / "clip.ts", "mpeg2")
    with av.open(path) as container:
        start = [packet.pos for packet in container.demux()][15]
    path.write_bytes(path.read_bytes()[:start] + path.read_bytes()[start + 188 :])
    with pytest.raises(VosError, match="damaged"):
        list(Video(path))


@pytest.mark.parametrize("name", ["day.ts", "day.h264"])
def test_frames_of_another_shape_are_not_squashed(tmp_path, name):
    video = Video(join(tmp_path / name, {}, {"size": (128, 96)}))
    with pytest.warns(UserWarning, match="from 96×64 to 96×128"):
        frame = video[COUNT + 5]
    assert frame.shape == (64, 96, 3) and not frame[:, :24].any() and not frame[:, 72:].any()
    assert frame[4, 28, 0] > 200 and frame[:, 24:72].all()


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    path = encode(tmp_path / "clip.mp4")
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert len(Video(path)) == COUNT
