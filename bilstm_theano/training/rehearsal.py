"""Fine-tuning that keeps the old labels, by training on examples of them too."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from bilstm_theano.data.corpus import Corpus, Frames, Sequences, offsets_of
from bilstm_theano.data.read import paths_of
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.errors import UserError
from bilstm_theano.heads.tags import tag_scheme
from bilstm_theano.model.files import read_json
from bilstm_theano.model.run_files import RECORD
from bilstm_theano.options import build
from bilstm_theano.tasks.task import Task
from bilstm_theano.training.progress import scores_text
from bilstm_theano.training.run_record import RunRecord, migrated
from bilstm_theano.training.splits import Splits, load_splits

_FEWEST_OLD, _OLD_PER_NEW = 10_000, 10  # examples; a larger earlier corpus is sampled
_NEW_SHARE = 0.1  # at least, by repeating them
_FEWEST_EPOCHS = 5
_MADE_UP_DEV = 500


@dataclass(frozen=True)
class Rehearsal:
    splits: Splits  # the new examples, repeated, and the old
    repeats: int
    old_dev: Corpus
    before: dict[str, float]  # the starting model's scores on that
    is_real: bool  # or some old examples are made up

    def describe(self) -> str:
        start = "The new data lacks some of the model's labels, so unless --no-rehearse is given"
        if self.is_real:
            return f"{start}, the model's earlier data is mixed in."
        return (
            f"{start}, made-up texts are mixed in, as the model labels them. Its earlier data was "
            "not found, and keeps the old labels better: give it as another --train."
        )

    def epochs(self, alone: int) -> int:
        """Enough to see the new examples as often as `alone` epochs of them would."""
        return max(math.ceil(alone / self.repeats), _FEWEST_EPOCHS)

    def review(self, task: Task, say: Callable[[str], None]) -> dict[str, Any]:
        """Tell how the old labels have fared, and return that for scores.json."""
        after = task.score(self.old_dev).values
        what = "the earlier dev data" if self.is_real else "made-up texts (real ones fare better)"
        say(f"Old labels, on {what}:\n  before {scores_text(self.before)}")
        say(f"  after  {scores_text(after)}")
        return {"old_labels": {"made_up": not self.is_real, "before": self.before, "after": after}}

    def inputs_digest(self) -> str:
        """Made-up targets are left out, since another machine may round differently."""
        return replace(self.splits.train, tags=None, labels=None).digest()


def earlier_runs(folder: str) -> list[RunRecord]:
    """Where the data was, and its hashes, for the run in `folder` and each that it came from."""
    with suppress(OSError, UserError, KeyError, TypeError):  # a model needs no record
        record = read_json(Path(folder) / RECORD)
        own = {key: record[key] for key in ("given", "options", "data")}
        return [*record.get("earlier_runs", []), own]
    return []


def rehearsal_for(base: Task, runs: list[RunRecord], new: Splits, seed: int) -> Rehearsal | None:
    """None where the model has nothing to forget, or nothing to rehearse."""
    base.input.check(new.train)
    if not _would_forget(base, [new.train]):
        return None
    rng, size = np.random.default_rng(seed), max(_FEWEST_OLD, _OLD_PER_NEW * len(new.train))
    found = [splits for run in runs if (splits := _data_of(run, base))]
    trains = [_sample(each.train, size, rng) for each in found]
    devs = [each.dev for each in found if each.dev]
    can_make_up = new.train.tokens is not None and not new.train.features
    is_real = bool(found) and not _would_forget(base, [each.train for each in found])
    if can_make_up and not is_real:
        trains.append(_made_up(base, new.train, size, rng))
        devs.append(_made_up(base, new.train, _MADE_UP_DEV, rng))
    if not trains:
        return None
    assert new.dev is not None
    (train, repeats), (dev, _) = _mixed(new.train, trains), _mixed(new.dev, devs)
    old_dev, splits = _joined(devs), replace(new, train=train, dev=dev)
    return Rehearsal(
        splits, repeats, old_dev, base.score(old_dev).values, is_real or not can_make_up
    )


def _mixed(new: Corpus, old: list[Corpus]) -> tuple[Corpus, int]:
    repeats = math.ceil(_NEW_SHARE * sum(map(len, old)) / len(new))
    return _joined([new] * repeats + old), repeats


def _would_forget(base: Task, corpora: list[Corpus]) -> bool:
    """Whether they lack a tag or label that the model has, and are otherwise of its kind."""
    lacking = False
    for head in base.heads:
        targets: list[Any] = [getattr(corpus, head.part, None) for corpus in corpora]
        if head.part not in ("tags", "labels") or None in targets:
            return False
        symbols = {symbol for each in targets for symbol in each.symbols}
        shows_scheme = head.part == "tags" and symbols != {"O"}
        if shows_scheme and tag_scheme(targets[0]) != base.schema.scheme:
            return False
        lacking |= not symbols.issuperset(base.schema[head.part].symbols)
    return lacking


def _data_of(run: RunRecord, base: Task) -> Splits | None:
    """A run's training and dev data, if they are still as they were."""
    with suppress(OSError, UserError, KeyError, TypeError):
        run = migrated(run)
        given = run["given"] | {"test": None, "task": base.name}
        if all(path.is_file() or path.is_dir() for path in _paths(given)):  # a pipe would hang
            splits = load_splits(given, build(ReadOptions, given), base.style)
            splits = splits.with_dev(run["options"]["seed"], run["options"]["stratified"])
            if all(run["data"][name] == found for name, found in splits.hashes().items()):
                return splits
    return None


def _paths(given: Mapping[str, Any]) -> Iterator[Path]:
    for source in filter(None, map(given.get, ("train", "dev"))):
        for each in [source] if isinstance(source, str) else source:
            yield from paths_of(each)


def _sample(corpus: Corpus, size: int, rng: np.random.Generator) -> Corpus:
    return corpus.take(np.sort(rng.permutation(len(corpus))[:size]))


def _made_up(base: Task, like: Corpus, size: int, rng: np.random.Generator) -> Corpus:
    """Random texts in the model's own words, with its answers as their targets."""
    assert like.tokens is not None
    words = np.array(base.schema["words"].symbols, object)  # commonest first
    chances = 1 / np.arange(3, len(words) + 3)  # Zipf's law
    lengths = rng.choice(like.tokens.lengths, size)
    drawn = rng.choice(words, lengths.sum(), p=chances / chances.sum())
    texts = Corpus(tokens=Sequences.of(np.split(drawn, lengths.cumsum()[:-1])), style=base.style)
    records = base.predict_corpus(texts)
    return replace(texts, **{head.part: head.as_targets(records) for head in base.heads})


def _joined(corpora: list[Corpus]) -> Corpus:
    """With the parts that all of them have."""
    parts: dict[str, Any] = {}
    for name in ("tokens", "frames", "tags", "labels"):
        each = [getattr(corpus, name) for corpus in corpora]
        if None in each:
            parts[name] = None
        elif name == "frames":
            lengths = np.concatenate([frames.lengths for frames in each])
            parts[name] = Frames(np.concatenate([x.values for x in each]), offsets_of(lengths))
        else:
            parts[name] = Sequences.of(chain(*each))
    columns = zip(*(corpus.features for corpus in corpora), strict=True)
    return replace(corpora[0], **parts, features=tuple(Sequences.of(chain(*x)) for x in columns))
