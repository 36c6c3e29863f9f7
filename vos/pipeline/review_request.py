"""The edits of one `vos review` command, made all or not at all, and only once if it is stopped and run again."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from vos.core.records import read_versioned
from vos.core.types import PathArg
from vos.io.output import write_versioned
from vos.pipeline.report import update_report
from vos.pipeline.review import Review
from vos.pipeline.review_files import edits_digest


class Step(NamedTuple):
    """`undo`, `split`, `merge`, `delete` or `add`, with the numbers of its flag."""

    action: str
    numbers: Sequence[Any]
    class_name: str | None = None


def apply_request(review: Review, steps: Sequence[Step], video: PathArg | None = None) -> list[str]:
    """Make the edits and update the report. Returns a sentence for each edit.

    A journal names the request until all is written, so that repeating an unfinished `--undo` takes back no other edit.
    """
    path, request = review.counted.paths.journal, json.dumps(steps)
    journal = read_versioned(path) if path.exists() else {}
    if (journal.get("request"), journal.get("edits")) != (request, edits_digest(review.edits)):
        with review.transaction():
            sentences = [text for step in steps for text in _apply(review, *step)]
            journal = {"request": request, "edits": edits_digest(review.edits), "sentences": sentences}
            write_versioned(path, journal)
    update_report(review.counted.output.root, video=video)
    path.unlink(missing_ok=True)
    return list(journal["sentences"])


def _apply(review: Review, action: str, numbers: Sequence[Any], class_name: str | None) -> Iterator[str]:
    if action == "undo":
        undone = review.undo(*numbers)
        yield f"Took back: {undone.action} the fruit at {undone.fruit}."
    elif action == "split":
        yield review.split(*numbers).text
    elif action == "merge":
        yield from (review.merge(numbers[0], other).text for other in numbers[1:])
    elif action == "delete":
        yield from (review.delete(key).text for key in numbers)
    else:
        yield review.add(numbers[4], numbers[:4], class_name=class_name).text
