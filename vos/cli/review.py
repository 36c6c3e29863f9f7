"""`vos review`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from vos.cli.console import say
from vos.cli.flags import Switch
from vos.core.errors import VosError

if TYPE_CHECKING:
    from vos.pipeline.review import Review

_Several = Annotated[tuple[str, ...], Parameter(negative="", consume_multiple=True, show_default=False)]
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
    """List the doubtful fruit of a count, or correct it. Edits need no new tracking.

    Parameters
    ----------
    results
        The --out folder of `vos run`.
    name
        The video to list or edit. An edit needs it if the folder holds several.
    delete
        ID: delete a false find from every frame.
    merge
        ID,ID: count these as one fruit, with the first id.
    split
        ID@FRAME: count it as a new fruit from this frame on.
    add
        LEFT,TOP,RIGHT,BOTTOM@FRAME: a box round a fruit that was missed.
    class_name
        The class of the added fruit.
    undo
        Take back the last edit.
    drop
        Take back the edit of this number in the list.
    all
        List every fruit, not only the doubtful.
    video
        Where the video is, if it has moved since it was counted.
    """
    from vos.pipeline.review import Review
    from vos.pipeline.review_request import Step, apply_request
    from vos.pipeline.summary import require_counted

    flags = {"split": split, "merge": merge, "delete": delete, "add": add}
    steps = [Step("undo", [drop])] if undo or drop is not None else []
    steps += [Step(action, _numbers(action, word), class_name) for action, words in flags.items() for word in words]
    names = require_counted(results) if name is None else [name]
    if steps and len(names) > 1:
        raise VosError("holds several videos", f"Name one after the folder: {', '.join(names)}.", path=results)
    for review in (Review(results, each, video=video) for each in names):
        for sentence in apply_request(review, steps, video) if steps else ():
            say(sentence)
        _show(review, every_fruit=all, only_lost=bool(steps))
        if steps and review.counted.output.overlay.exists():
            say("  The overlay does not show this yet: delete it, and run the same `vos run` again.")


def _numbers(action: str, word: str) -> list[float]:
    pattern, form, example = _FORMS[action]
    if not re.fullmatch(pattern, tight := re.sub(r"\s*([,@])\s*", r"\1", word.strip())):
        raise VosError(f"--{action} {word} is not {form}", f"Write, for example, --{action} {example}.")
    return [float(part) if "." in part else int(part) for part in re.split("[,@]", tight)]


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
