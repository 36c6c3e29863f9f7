"""The record of a run: its position, losses and scores, as a table and as curves."""

from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from vos.io.atomic import atomic
from vos.io.tables import write_csv

STEPS_A_ROW = 10


@dataclass
class History:
    """Stored in the checkpoint as JSON, so the fields keep their names and hold plain values."""

    step: int = 0
    seconds: float = 0
    stepping: float = 0
    """Seconds in training steps."""
    waiting: float = 0
    """The part of those spent waiting for batches."""
    spent: float = 0
    """The share of the learning that is done, with a budget in minutes."""
    probe_seconds: float = 0
    """The duration of the latest probe."""
    probing: float = 0
    """Seconds in all probes but the first."""
    probed: int = -1
    """The index of the latest of the evenly spaced probes."""
    best_step: int = 0
    rows: list[dict[str, float]] = field(default_factory=list)
    pending: list[dict[str, float]] = field(default_factory=list)

    def add(self, losses: dict[str, float], learning_rate: float) -> None:
        self.step += 1
        self.pending.append({"learning_rate": learning_rate, "loss": sum(losses.values())} | losses)
        if self.step % STEPS_A_ROW == 0:
            self.row()

    def row(self) -> dict[str, float]:
        """The row of the present step, holding the means since the row before."""
        if not self.rows or self.rows[-1]["step"] != self.step:
            names = dict.fromkeys(name for entry in self.pending for name in entry)
            means = {name: sum(entry.get(name, 0) for entry in self.pending) / len(self.pending) for name in names}
            self.rows.append({"step": self.step, "seconds": round(self.seconds, 2)} | means)
            self.pending = []
        return self.rows[-1]

    def series(self, name: str) -> dict[int, float]:
        return {int(row["step"]): row[name] for row in self.rows if name in row}

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row))

    def write_table(self, path: Path) -> None:
        columns = self.columns
        write_csv(path, columns, ([row.get(name, "") for name in columns] for row in self.rows))

    def write_curves(self, path: Path, score_name: str) -> None:
        scores = self.series("score")
        figure = Figure(figsize=(10 if scores else 5, 3.5), layout="constrained")
        panels = figure.subplots(1, 2 if scores else 1, squeeze=False)[0]
        for name in self.columns:
            if name not in ("step", "seconds", "learning_rate", "score"):
                panels[0].plot(*zip(*self.series(name).items(), strict=True), label=name)
        panels[0].set(xlabel="step", ylabel="loss")
        panels[0].legend()
        if scores:
            panels[1].plot(list(scores), list(scores.values()), marker=".")
            panels[1].plot(self.best_step, scores[self.best_step], marker="*", markersize=12, label="kept")
            panels[1].set(xlabel="step", ylabel=score_name)
            panels[1].legend()
        with atomic(path) as partial:
            figure.savefig(partial)
