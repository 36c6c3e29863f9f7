"""`vos report`."""

from pathlib import Path

from vos.cli.console import say, show_progress
from vos.cli.flags import Switch


def command(
    results: Path,
    /,
    *,
    hand_counts: Path | None = None,
    mm_per_pixel: float | None = None,
    title: str | None = None,
    reset: Switch = False,
    video: Path | None = None,
) -> None:
    """Write the grower's report: the counts, and each fruit's picture, diameter and colour, as a page and as CSV.

    Parameters
    ----------
    results
        The --out folder of `vos run`.
    hand_counts
        A CSV file of `video,count` for some of the videos. The others' true numbers are then estimated.
    mm_per_pixel
        The scale at the fruit's distance: a known width in millimetres over its width in the video.
    title
        The page's heading.
    reset
        Forget the hand counts, scale and title, which otherwise hold for this folder's later reports.
    video
        The video, or the videos' folder, if they have moved since they were counted.
    """
    from vos.pipeline.report import write_report

    with show_progress() as progress:
        report = write_report(
            results,
            hand_counts=hand_counts,
            mm_per_pixel=mm_per_pixel,
            title=title,
            reset=reset,
            video=video,
            progress=progress,
        )
    for name, count in report.counts.items():
        line = f"{name}: {count} fruit seen"
        if estimate := report.estimates.get(name):
            line += f", about {estimate.value} in all"
            line += "" if estimate.low is None else f" ({estimate.low} to {estimate.high})"
        say(f"{line}.")
    for warning in report.warnings:
        say(f"warning: {warning}")
    say(f"The report is {report.page}")
