"""`vos review`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from vos.cli.console import say
from vos.cli.flags import Switch
from vos.core.errors import VosError

if TYPE_CHECKING:
    from vos.pipeline.review import Review
    from vos.report.replay import Outcome

_Several = Annotated[tuple[str, ...], Parameter(negative="", consume_multiple=True)]
_NUMBER = r"-?\d+(?:\.\d*)?"
_FORMS = {
    "delete": (r"\d+(,\d+)*", "ID", "4"),
    "merge": (r"\d+(,\d+)+", "ID,ID", "3,9"),
    "split": (r"\d+@\d+", "ID@FRAME", "5@120"),
    "add": (rf"({_NUMBER},){{3}}{_NUMBER}@\d+", "LEFT,TOP,RIGHT,BOTTOM@FRAME", "100,60,150,110@40"),
}


def command(
    results: Path,
    name: str | None = None,
    /,
    *,
    delete: _Several = (),
    merge: _Several = (),
    split: _Several = (),
    add: _Several = (),
    class_name: Annotated[str | None, Parameter(name="--class")] = None,
    undo: Switch = False,
    drop: int | None = None,
    all: Switch = False,
    video: Path | None = None,
) -> None:
    """List the doubtful fruit of a count, or correct it. The count, masks and tables follow without tracking again.

    Parameters
    ----------
    results
        The --out folder of `vos run`.
    name
        The video to list or edit. An edit needs it if the folder holds several.
    delete
        ID: a fruit that is none.
    merge
        ID,ID: fruit that are one. It keeps the first id.
    split
        ID@FRAME: from this frame on, it is another fruit.
    add
        LEFT,TOP,RIGHT,BOTTOM@FRAME: a box round a fruit that was missed.
    class_name
        The class of the added fruit.
    undo
        Take back the last edit.
    drop
        Take back the edit of this number.
    all
        List every fruit, not only the doubtful.
    video
        Where the video is, if it has moved since it was counted.
    """
    from vos.pipeline.review import Review, counted_videos

    asked = {"split": split, "merge": merge, "delete": delete, "add": add}
    edits = [(action, _numbers(action, word)) for action, words in asked.items() for word in words]
    names = counted_videos(results) if name is None else [name]
    if not names:
        raise VosError("holds no finished count", "Give the --out folder of `vos run`.", path=results)
    if (editing := bool(edits or undo or drop is not None)) and len(names) > 1:
        raise VosError("holds several videos", f"Name one after the folder: {', '.join(names)}.", path=results)
    for review in (Review(results, each, video=video) for each in names):
        if undo or drop is not None:
            undone = review.undo(drop)
            say(f"Took back: {undone.action} the fruit at {undone.fruit}.")
        for action, numbers in edits:
            for outcome in _make(review, action, numbers, class_name):
                say(outcome.text)
        _show(review, every_fruit=all, only_lost=editing)
        if editing and review.counted.output.overlay.exists():
            say("  The overlay does not show this yet: delete it, and run the same `vos run` again.")
    if editing:
        from vos.pipeline.report import update_report

        update_report(results, video=video)


def _numbers(action: str, word: str) -> list[float]:
    pattern, form, example = _FORMS[action]
    if not re.fullmatch(pattern, tight := re.sub(r"\s*([,@])\s*", r"\1", word.strip())):
        raise VosError(f"--{action} {word} is not {form}", f"Write, for example, --{action} {example}.")
    return [float(part) if "." in part else int(part) for part in re.split("[,@]", tight)]


def _make(review: "Review", action: str, numbers: list[Any], class_name: str | None) -> Iterator["Outcome"]:
    if action == "delete":
        yield from map(review.delete, numbers)
    elif action == "merge":
        yield from (review.merge(numbers[0], other) for other in numbers[1:])
    elif action == "split":
        yield review.split(*numbers)
    else:
        yield review.add(numbers[4], numbers[:4], class_name=class_name)


def _show(review: "Review", *, every_fruit: bool, only_lost: bool) -> None:
    from vos.report.doubts import WORTH_A_LOOK

    say(f"{review.name}: {review.count} fruit.")
    for number, outcome in enumerate(review.outcomes, 1):
        if outcome.status == "lost" or not only_lost:
            say(f"  Edit {number}: {outcome.text}")
    listed = review.fruit() if every_fruit or not only_lost else []
    if listed := [fruit for fruit in listed if every_fruit or fruit.doubt >= WORTH_A_LOOK]:
        say(f"  {'id':>5}  {'doubt':>5}  {'frames':<13} {'best view':<26} why")
    for fruit in listed:
        span, view = f"{fruit.first_frame}-{fruit.last_frame}", ",".join(f"{side:g}" for side in fruit.box)
        why = "; ".join(filter(None, [fruit.class_name, *fruit.reasons]))
        say(f"  {fruit.id:>5}  {fruit.doubt:>5.2f}  {span:<13} {f'{view}@{fruit.frame}':<26} {why}".rstrip())
