"""What every training command prints when it ends."""

from typing import TYPE_CHECKING

from vos.cli.console import counted, say
from vos.core.processes import rank_and_world_size

if TYPE_CHECKING:
    from vos.training import Summary

FEW_STEPS = 20


def print_summary(summary: "Summary") -> None:
    if rank_and_world_size()[0]:
        return  # Only the first process prints.
    if summary.skipped:
        say("This run had already finished. Add --overwrite to train it again.")
    learning = summary.learning_seconds or summary.seconds
    parts = f"The steps took {learning:.0f} s, {summary.data_wait:.0%} of it waiting for data"
    say(f"Trained for {counted(summary.steps, 'step')} in {summary.seconds:.0f} s. {parts}.")
    if summary.best_score is None:
        say("Nothing was held out to score, so the last weights are kept.")
    elif summary.best_step == 0 and summary.steps < FEW_STEPS:
        say("That is too few steps to learn from, so the starting weights are kept. Give more --minutes or --steps.")
    elif summary.best_step == 0:
        never = f"{summary.score_name} never rose clearly above its first {summary.first_score:.4g}"
        say(f"Nothing was gained: {never}, so the starting weights are kept. A longer run may do better.")
    else:
        scores = f"{summary.first_score:.4g} before, {summary.best_score:.4g} at step {summary.best_step}"
        say(f"{summary.score_name}: {scores}, whose weights are kept.")
    say(f"Weights, curves and settings are in {summary.folder}")
