"""Where a run stands, and what each dev score means for it."""

import math
from dataclasses import dataclass, field
from typing import Any

from bilstm_theano.metrics.scores import Scores, percent
from bilstm_theano.training.train_options import TrainOptions

# On a small corpus an epoch is a few steps, and the first dev scores are noise.
WARM_UP_STEPS = 100


@dataclass
class Progress:
    """Batches follow from (seed, epoch) and dropout from (seed, step), so no generator is saved."""

    lr: float
    step: int = 0
    position: int = 0  # batches done in the epoch under way
    loss: float = 0.0  # summed over them
    seconds: float = 0.0  # spent on them
    best_score: float = -math.inf
    best_epoch: int = 0
    stalled: int = 0  # epochs since dev last improved
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def epoch(self) -> int:
        """The epoch under way, from 1."""
        return len(self.history) + 1

    def is_finished(self, options: TrainOptions) -> bool:
        return self.epoch > options.epochs or self.stalled >= options.patience

    def end_epoch(self, n_examples: int, dev: Scores, options: TrainOptions) -> None:
        line = {"epoch": self.epoch, "loss": self.loss / n_examples, "lr": self.lr}
        line["train_seconds"] = round(self.seconds, 4)
        line |= {f"dev_{name}": value for name, value in dev.values.items()}
        if dev.main > self.best_score:
            self.stalled = 0
        elif self.step > WARM_UP_STEPS:
            self.stalled += 1
            if self.stalled % options.lr_patience == 0:
                self.lr *= options.lr_decay
        if dev.main >= self.best_score or not self.best_epoch:  # of equals, the later knows more
            self.best_score, self.best_epoch = dev.main, self.epoch
        self.history.append(line)
        self.position, self.loss, self.seconds = 0, 0.0, 0.0


def is_fraction(score_name: str) -> bool:
    return not score_name.endswith(("perplexity", "loss", "mse", "mae", "r2"))


def scores_text(scores: dict[str, float]) -> str:
    return "  ".join(
        f"{name} {percent(value) if is_fraction(name) else _amount(value)}"
        for name, value in scores.items()
    )


def _amount(value: float) -> str:
    return f"{value:.3f}" if abs(value) >= 0.1 else f"{value:.3g}"


def dev_scores(line: dict[str, Any]) -> dict[str, float]:
    """The dev scores in a line of the history."""
    return {key.removeprefix("dev_"): line[key] for key in line if key.startswith("dev_")}
