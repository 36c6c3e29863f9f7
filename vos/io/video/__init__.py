"""Videos as sequences of frames with exact indexing."""

from vos.io.video.encoding import write_video
from vos.io.video.search import find_videos, is_frame_folder, video_name
from vos.io.video.sequence import Reader, Video

__all__ = ["Reader", "Video", "find_videos", "is_frame_folder", "video_name", "write_video"]
