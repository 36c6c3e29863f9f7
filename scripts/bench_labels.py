"""Time and peak memory of reading, checking and exporting many labelled pictures. The data is generated.

python scripts/bench_labels.py --pictures 10000
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import run
from PIL import Image

from vos.io.labels import read_labels
from vos.io.masks import write_mask

HEIGHT, WIDTH, FRUIT, CORNERS = 480, 640, 30, 24
READ = "import sys; from vos.io.dataset import training_images; training_images(sys.argv[1])"


def write_data(root: Path, pictures: int) -> None:
    """Every picture is a link to one photo with one set of fruit: no reader caches by content."""
    rng = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    rings = (rng.uniform(20, HEIGHT - 20, (FRUIT, 1, 2)) + 12 * np.c_[np.cos(angles), np.sin(angles)]).round(1)
    Image.fromarray(rng.integers(0, 256, (30, 40, 3), np.uint8)).resize((WIDTH, HEIGHT)).save(root / "one.jpg")
    (root / "one.json").write_text(json.dumps({"shapes": [{"label": "apple", "points": r.tolist()} for r in rings]}))
    write_mask(root / "one.png", read_labels(root / "one.json")[0].mask((HEIGHT, WIDTH)))
    fractions = (rings / [WIDTH, HEIGHT]).reshape(FRUIT, -1)
    np.savetxt(root / "one.txt", np.c_[np.zeros(FRUIT), fractions], "%.6g")
    names = [f"IMG_{number:04d}" for number in range(pictures)]
    folders = {f"{form}/images": "jpg" for form in ("png", "yolo", "labelme", "coco", "csv")}
    for folder, suffix in (folders | {"png/masks": "png", "yolo/labels": "txt", "labelme/labels": "json"}).items():
        (root / folder).mkdir(parents=True)
        for name in names:
            (root / folder / f"{name}.{suffix}").symlink_to(root / f"one.{suffix}")
    # Written piece by piece: a child process's peak memory starts at this one's.
    outlines = [json.dumps([ring.ravel().tolist()]) for ring in rings]
    with (root / "coco/all.json").open("w") as coco, (root / "csv/all.csv").open("w") as table:
        images = [{"id": number, "file_name": f"{name}.jpg"} for number, name in enumerate(names)]
        coco.write(f'{{"images": {json.dumps(images)}, "annotations": [')
        table.write("image,x,y\n")
        for number, name in enumerate(names):
            entries = (f'{{"image_id": {number}, "segmentation": {outline}}}' for outline in outlines)
            coco.write("," * bool(number) + ",".join(entries))
            table.writelines(f"{name}.jpg,{x},{y}\n" for x, y in rings[:, 0])
        coco.write("]}")


def measure(title: str, *arguments: object) -> None:
    seconds, peak = run(sys.executable, *arguments)
    print(f"| {title} | {seconds:.1f} | {peak:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=10_000)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        write_data(root, parser.parse_args().pictures)
        print(f"The COCO file is {(root / 'coco/all.json').stat().st_size / 1e6:.0f} MB.\n")
        print("| Job | Seconds | Peak MiB |\n|---|---|---|")
        for form in ("png", "yolo", "labelme", "coco", "csv"):
            measure(f"Open the data set, {form}", "-c", READ, root / form)
        measure("`vos check`, png", "-m", "vos", "check", root / "png")
        measure("`vos export`, coco", "-m", "vos", "export", root / "png/masks", "--out", root / "out.json")


if __name__ == "__main__":
    main()
