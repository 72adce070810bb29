"""A run's training, dev and test data: from the user, a public data set or the demo."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from bilstm_theano.data.builtin.catalog import CATALOG
from bilstm_theano.data.builtin.demos import demo
from bilstm_theano.data.builtin.fetch import fetch
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.read import read_corpus
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.series.windows import continuing, thinned
from bilstm_theano.data.split import overlap, split_dev
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.errors import UserError
from bilstm_theano.tasks.registry import TASKS
from bilstm_theano.training.train_options import SPLIT_NAMES

_FEW = 30


@dataclass(frozen=True)
class Splits:
    task: str
    train: Corpus
    dev: Corpus | None
    test: Corpus | None
    samples: list[str] | None = None  # only a demo has a list: inputs to show

    def by_name(self) -> dict[str, Corpus]:
        return {name: part for name in SPLIT_NAMES if (part := getattr(self, name)) is not None}

    def with_dev(self, seed: int, stratified: bool = True) -> "Splits":
        """Hold out a part of train, unless there is a dev set."""
        if self.dev is not None:
            return self
        train, dev = split_dev(self.train, seed, stratified)
        how = (
            "windows held out of the end of train"
            if dev.in_order
            else "examples held out of train at random"
        )
        held_out = f"{len(dev):,} {how}; --dev gives your own"
        if len(dev) < _FEW and not dev.in_order:
            held_out += ". Scores on so few are mostly chance: `compare --folds 5` uses them all"
        return replace(self, train=train, dev=replace(dev, description=held_out))

    def describe(self) -> str:
        lines = [f"{name}: {corpus.description}" for name, corpus in self.by_name().items()]
        if self.test is not None and not self.test.in_order:
            repeated = overlap(self.train, self.test)
            lines.append(f"{repeated:,} of the {len(self.test):,} test examples are also in train")
        return "\n".join(lines)

    def hashes(self) -> dict[str, dict[str, Any]]:
        return {
            name: {"examples": len(corpus), "sha256": corpus.digest()}
            for name, corpus in self.by_name().items()
        }


def load_splits(
    values: Mapping[str, Any], reading: ReadOptions, like: TextStyle | None = None
) -> Splits:
    """`values` may have `task`, `dataset` and the three sources. `like` is a model's style."""
    task, sources = values.get("task"), {name: values.get(name) for name in SPLIT_NAMES}
    if name := values.get("dataset"):
        if sources["train"] is not None:
            raise UserError("give --train or --dataset, not both")
        if task not in (None, own := CATALOG[name].task):
            raise UserError(f"--dataset {name} is for --task {own}, not {task}")
        task, paths = own, fetch(name)
        sources = {key: paths.get(key) if x is None else x for key, x in sources.items()}
    task = task or "tag"
    if sources["train"] is None:
        if sources["dev"] is not None or sources["test"] is not None:
            raise UserError("--dev and --test need --train")
        return Splits(task, *demo(TASKS[task].demo, TASKS[task].wanted))

    def read(source: Any, style: TextStyle | None) -> Corpus:
        if isinstance(source, Corpus):
            return source
        return read_corpus(source, TASKS[task].wanted, reading, style)

    train = read(sources.pop("train"), like)
    dev, test = (None if x is None else read(x, train.style) for x in sources.values())
    if isinstance(values.get("train"), Corpus):  # `compare` has been here already
        return Splits(task, train, dev, test)
    # Series that go on from one file to the next are read across the joint.
    dev = dev and continuing(dev, train, "dev")
    test = test and continuing(test, dev or train, "test")
    return Splits(task, train, dev and thinned(dev), test and thinned(test))
