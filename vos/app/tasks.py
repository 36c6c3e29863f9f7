"""The page's long jobs, as calls of those behind `vos propagate`, `vos train` and `vos run`."""

from functools import partial
from pathlib import Path

from vos.app.jobs import Stage, Task
from vos.app.workspace import Workspace
from vos.core.errors import VosError
from vos.pipeline.catalog import COUNTED, FOLLOWED, MODELS
from vos.pipeline.disk import is_disk_full


def do_task(workspace: Workspace, task: Task, stage: Stage) -> list[str]:
    """One video's fault stops no other. Returns the faults and doubts, as sentences."""
    notes: list[str] = []
    try:
        model = _model(workspace, task, stage, notes) if task.kind == "count" else None
        for number, key in enumerate(task.videos, 1):
            title = workspace.footage(key).name + (f" ({number} of {len(task.videos)})" if task.videos[1:] else "")
            try:
                if model is None:
                    _follow(workspace, key, title, stage)
                else:
                    _count(workspace, key, model, title, stage)
            except VosError as error:
                if len(task.videos) == 1 or is_disk_full(error):
                    raise
                notes.append(workspace.explain(error))
            workspace.rescan()
    finally:
        workspace.rescan()
    return notes


def _follow(workspace: Workspace, key: str, title: str, stage: Stage) -> None:
    progress = stage(f"Following {title}", key)
    from vos.pipeline.following import follow

    out = workspace.catalog.all_inside(workspace.footage(key).home / FOLLOWED)
    follow(workspace.open(key).marking.folder, out, progress=progress, **workspace.compute)


def _count(workspace: Workspace, key: str, model: Path, title: str, stage: Stage) -> None:
    progress = stage(f"Counting {title}", key)
    from vos.pipeline.counting import run_to

    out = workspace.catalog.all_inside(workspace.footage(key).home / COUNTED)
    video = workspace.open(key).video
    run_to(
        video.path,
        out,
        segmenter=model,
        no_mask=True,
        overlay=False,
        overwrite=True,
        progress=progress,
        **workspace.compute,
    )


def _model(workspace: Workspace, task: Task, stage: Stage, notes: list[str]) -> Path:
    catalog = workspace.catalog
    if task.examples is None:
        return workspace.model(task.model or "")
    footage = workspace.footage(task.examples)
    progress = stage(f"Learning the fruit in {footage.name}", footage.key)
    from vos.pipeline.examples import ACCOUNT, learn_from_examples, read_doubts

    run = catalog.all_inside(footage.home / MODELS / f"from-{footage.name}")
    video = workspace.open(footage.key).video
    learn = partial(
        learn_from_examples, video.path, run, examples=footage.labels, progress=progress, **workspace.compute
    )
    try:
        learn()  # Skips or resumes a run on the same marks, which `overwrite` would train again.
    except VosError as error:
        is_users_model = (run / "model.json").exists() and not (run / ACCOUNT).exists()
        if is_users_model or is_disk_full(error):
            raise
        learn(overwrite=True)
    notes += read_doubts(run)
    return run
