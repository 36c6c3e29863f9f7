"""`vos demo`."""

from pathlib import Path
from typing import Any

from vos.cli.console import console, say, show_progress
from vos.cli.flags import Switch
from vos.core.settings.base import Device
from vos.core.settings.propagate import Preset


def command(
    *,
    out: Path = Path("demo"),
    full: Switch = False,
    preset: Preset | None = None,
    device: Device = "auto",
    overwrite: Switch = False,
) -> None:
    """Draw an orchard clip, learn its fruit from five clicks, count them, and score the result. It needs no data.

    Parameters
    ----------
    out
        The folder for the clip and the results.
    full
        Instead pretrain, train a frame model and a fusion network, and count fruit with no mask. It takes minutes.
    preset
        Instead carry the first frame's mask through the clip, with this tracker.
    device
        auto, cpu, mps, cuda or cuda:N.
    overwrite
        Replace the results of a demo with other settings.
    """
    from vos.eval import export, tables
    from vos.pipeline import demo

    with show_progress() as progress:
        common: dict[str, Any] = {"device": device, "overwrite": overwrite, "progress": progress}
        if full:
            result, scores = demo.run_every_stage(out, **common)
            said = f"Counted {result.objects} fruit in {result.frames} drawn frames, with no mask."
        elif preset is None:
            result, scores = demo.click_and_count(out, **common)
            said = f"Counted {result.objects} fruit in {result.frames} drawn frames, from five clicks on the first."
        else:
            result, scores = demo.propagate_first_mask(out, preset, **common)
            said = f"Followed {result.objects} fruit through {result.frames} drawn frames, from the first mask alone."
    export.write_davis_tables(scores, result.masks.parent)
    console.print(said + "\n")
    console.out(tables.as_text([scores.jf_table(), scores.pixel_table()]))
    console.line()
    say(f"Results are in {result.masks.parent}. Watch {result.overlay}")
