"""The training loop, the same for every task."""

import math
import sys
import threading
import time
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from bilstm_theano.compiler.runtime.memory import aligned
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import batch_indices
from bilstm_theano.features.swapping import EntitySwapper
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.model.saving import get_weights, rounded, set_weights
from bilstm_theano.tasks.task import Task
from bilstm_theano.terminal import note
from bilstm_theano.training.carrying import Lanes
from bilstm_theano.training.diagnosis import ADVICE, first_batch_table, nonfinite_message
from bilstm_theano.training.folder import RunFolder
from bilstm_theano.training.interrupts import deferred_interrupts
from bilstm_theano.training.optimizers import WeightAverage
from bilstm_theano.training.progress import Progress, dev_scores, scores_text
from bilstm_theano.training.ranks import Ranks
from bilstm_theano.training.step import TrainingStep
from bilstm_theano.training.train_options import RunOptions, TrainOptions

Weights = dict[str, np.ndarray]  # by the model's names
REPORT_SECONDS = 10  # between lines of progress in a long epoch
_ORDER, _DROPOUT, _SWAPS = 1, 2, 3  # separate streams of random numbers


class Trainer:
    def __init__(
        self,
        task: Task,
        train: Corpus,
        dev: Corpus,
        options: TrainOptions,
        ranks: Ranks,
        say: Callable[[str], None],
        fused: bool,
    ):
        self.task, self.train, self.dev, self.options = task, train, dev, options
        self.ranks, self.say = ranks, say
        self.encoded = task.encode(train)
        self.swapper = EntitySwapper(train, task.schema, options.swap) if options.swap else None
        self.progress = Progress(options.lr)
        self.best = get_weights(task)
        self.weights = {name: aligned(array) for name, array in self.best.items()}
        set_weights(task, self.weights)
        self.step = TrainingStep(task.network, options, ranks, fused)
        for scan in self.step.left_unfused:
            say(f"Training will be slow, because {scan}.")
        self.lanes = None
        if task.network.carries:
            self.lanes = Lanes(task.run("start", {}), len(train), options.batch_size, ranks)
        horizon = options.average * math.ceil(len(train) / options.batch_size)
        self.average = WeightAverage(task.params, horizon) if horizon else None

    def state(self) -> Weights:
        """Every array that training changes, by the name it has in a checkpoint."""
        groups = {"weights": self.weights, "average": self.average.values if self.average else {}}
        groups["carried"] = self.lanes.states if self.lanes else {}
        own = {f"{group}/{name}": each for group in groups for name, each in groups[group].items()}
        return own | self.step.moments

    def run(self, run: RunOptions, folder: RunFolder | None) -> None:
        """Train until done, and leave the best weights in the task. Only rank 0 has a folder."""
        self.step.go_on_from(self.progress.step)
        if not self.progress.best_epoch:  # the first weights need not stay in memory
            self.best = {}
        if run.debug and self.ranks.rank == 0:
            note(first_batch_table(self.task, self._batch(self._batches()[0])), sys.stdout)
        with (
            threadpool_limits(1, "blas"),  # its threads would fight the kernels' own
            np.errstate(all="ignore"),  # each step checks its results
            deferred_interrupts() as interrupted,
        ):
            while not self.progress.is_finished(self.options):
                self._train_epoch(folder, run.checkpoint_every, interrupted)
                self._end_epoch(folder)
        set_weights(self.task, self.best)
        self.task.choose(self.dev, is_final=True)
        if folder and self.task.chosen:
            folder.save_weights(self._with_choices(self.best))

    def _train_epoch(
        self, folder: RunFolder | None, checkpoint_every: float, interrupted: threading.Event
    ) -> None:
        progress = self.progress
        checkpointed = reported = time.perf_counter()
        if self.swapper:
            rng = np.random.default_rng([self.options.seed, _SWAPS, progress.epoch])
            self.encoded = self.task.encode(self.swapper(rng))
        batches = self._batches()
        progress.seconds += time.perf_counter() - checkpointed
        for indices in batches[progress.position :]:
            started = time.perf_counter()
            progress.loss += self._step(indices)
            progress.position += 1
            # Counted from the end, so that the average is fresh when dev is scored.
            if self.average and (len(batches) - progress.position) % self.average.interval == 0:
                self.average.refresh(progress.step)
            now = time.perf_counter()
            progress.seconds += now - started

            if self.ranks.total(interrupted.is_set()):
                self._stop(folder)
            if now - checkpointed >= checkpoint_every:
                self._checkpoint(folder)
                checkpointed = time.perf_counter()
            if now - reported >= REPORT_SECONDS:
                loss = progress.loss / sum(map(len, batches[: progress.position]))
                done = progress.position / len(batches)
                self.say(f"epoch {progress.epoch:3}  loss {loss:.4f}  at {done:.0%}")
                reported = now

    def _step(self, indices: np.ndarray) -> float:
        """One update, from the mean loss of these examples. Returns their summed loss."""
        share = indices[self.ranks.rank :: self.ranks.size]
        try:
            loss = self.step(
                self._batch(share) if len(share) else None, len(indices), self.progress.lr
            )
        except FloatingPointError:
            raise self._not_finite(indices) from None
        if self.lanes:
            self.lanes.keep(self.step.reached)
        self.progress.step += 1
        return loss

    def _end_epoch(self, folder: RunFolder | None) -> None:
        progress = self.progress
        if self.lanes:
            self.lanes.restart()
        candidate = rounded(self._finite_weights())
        progress.end_epoch(len(self.train), self._score(candidate), self.options)
        line = progress.history[-1]
        is_best = progress.best_epoch == line["epoch"]
        if is_best:
            self.best = candidate
        if folder:
            weights = self._with_choices(self.best) if is_best else None
            folder.save_checkpoint(self.state(), progress, weights)
        self.say(
            f"epoch {line['epoch']:3}  loss {line['loss']:.4f}  {line['train_seconds']:.1f} s  "
            f"dev {scores_text(dev_scores(line))}{'  *' if is_best else ''}"
        )

    def _score(self, weights: Weights) -> Scores:
        """Rank 0 scores dev, and tells the others the number that decides."""
        scores = Scores({}, 0.0, "")
        if self.ranks.rank == 0:
            set_weights(self.task, weights)
            self.task.choose(self.dev, is_final=False)
            scores = self.task.score(self.dev)
            set_weights(self.task, self.weights)
        return Scores(scores.values, self.ranks.total(scores.main), scores.report)

    def _batches(self) -> list[np.ndarray]:
        rng = np.random.default_rng([self.options.seed, _ORDER, self.progress.epoch])
        if self.lanes:
            return self.lanes.batches(rng)
        return batch_indices(self.encoded.lengths, self.options.batch_size, rng)

    def _batch(self, indices: np.ndarray, rank: int | None = None) -> dict[str, np.ndarray]:
        rank = self.ranks.rank if rank is None else rank
        rng = np.random.default_rng([self.options.seed, _DROPOUT, self.progress.step, rank])
        states = self.lanes.given(rank, len(indices)) if self.lanes else {}
        return self.encoded.batch(indices, rng) | states

    def _finite_weights(self) -> Weights:
        """What is scored and saved. The last update may itself have overflowed."""
        weights = self.average.values if self.average else self.weights
        for name, array in weights.items():
            if not np.isfinite(array).all():
                raise UserError(f"{name} overflowed in epoch {self.progress.epoch}. {ADVICE}")
        return weights

    def _not_finite(self, indices: np.ndarray) -> UserError:
        shares = [indices[rank :: self.ranks.size] for rank in range(self.ranks.size)]
        batches = [(part, self._batch(part, rank)) for rank, part in enumerate(shares) if len(part)]
        return UserError(nonfinite_message(self.task, self.train, batches, self.progress))

    def _with_choices(self, weights: Weights) -> Weights:
        return weights | self.task.counted | self.task.chosen

    def _checkpoint(self, folder: RunFolder | None) -> None:
        if folder:
            weights = None
            if not self.progress.best_epoch:  # a checkpointed run always has a model to load
                weights = self._with_choices(self._finite_weights())
            folder.save_checkpoint(self.state(), self.progress, weights)

    def _stop(self, folder: RunFolder | None) -> None:
        self._checkpoint(folder)
        if folder:
            self.say(f"Stopped in epoch {self.progress.epoch}. Go on with --resume --out {folder}")
        self.ranks.wait()  # the first rank to exit ends the job
        raise KeyboardInterrupt
