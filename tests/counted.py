"""Results in the layout of `vos run`, made from given masks, with no network."""

import csv
from collections import defaultdict

import numpy as np

from vos.core.types import Prediction
from vos.io.digest import digest_files
from vos.io.output import SequenceOutput
from vos.io.predictions import PredictionFolder
from vos.io.tables import write_csv
from vos.pipeline.review import apply_edits, withdraw_edits
from vos.pipeline.summary import summarising
from vos.vision.regions import Region, measure_regions

TRACKS = "id", "first_frame", "last_frame", "visible_frames", "counted_at_frame", "mean_area", "mean_confidence"


def count(out, masks, *, name="row", source=None, classes=None, every=1, with_masks=True, overwrite=False, **recipe):
    """`classes` maps ids to names. Returns the outcomes of the edits that stand in `out`."""
    output, frames = SequenceOutput(out, name), range(0, len(masks), every)
    folder = PredictionFolder(output.folder, [f"{frame:05d}" for frame in frames])
    tracks = out / f"{name}.tracks.csv"
    files = [output.table, tracks, *(folder.paths if with_masks else [])]
    digest = digest_files([source]) if source else "abcdef0123"
    recipe = {"command": "run", "min_frames": 2, "every": every, "video": [digest]} | recipe
    extra = ["class"] if classes else []
    with summarising(out, [name]), output.claim(recipe, files, overwrite=overwrite):
        if output.finished:
            return apply_edits(output)
        withdraw_edits(output)
        rows, seen = [], defaultdict(list)
        for index, frame in enumerate(frames):
            regions = measure_regions(masks[frame])
            if with_masks and not folder.paths[index].exists():
                folder.save(Prediction(masks[frame], {region.id: 0.9 for region in regions}, index=index))
            for region in regions:
                seen[region.id].append((frame, region.area))
                cells = region._replace(x=round(region.x, 1), y=round(region.y, 1))
                kind = [classes[region.id]] if classes else []
                rows.append([frame, f"{frame:05d}", round(frame / 24, 3), *cells, 0.9, *kind])
        write_csv(output.table, ["frame", "name", "seconds", *Region._fields, "confidence", *extra], rows)
        rows = []
        for key, views in sorted(seen.items()):
            on, areas = zip(*views, strict=True)
            kind = [classes[key]] if classes else []
            rows.append([key, on[0], on[-1], len(on), on[:2][-1], round(np.mean(areas)), 0.9, *kind, on[0] / 100])
        write_csv(tracks, [*TRACKS, *extra, "row_position"], rows)
        output.finish({"objects": len(seen), "frames": len(frames), "source": source and str(source)})
        return apply_edits(output)


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def snapshot(out):
    """The results' bytes, without the edits and the bookkeeping."""
    files = (path for path in out.rglob("*") if path.suffix in (".png", ".csv") and ".vos" not in path.parts)
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in files}
