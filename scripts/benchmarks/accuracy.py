"""Train with the default options on each public corpus, and print the table of test scores.

    python scripts/benchmarks/accuracy.py --data ../shared/data

With --pretrained vectors or encoder, that option names the model recommended for each corpus.
Each run has one thread and reports its CPU time, so several copies of this script, each with its
own --only, can share a machine. Finished runs are kept in --out and not repeated.
"""

import argparse
import json
import statistics
import time
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import bilstm_theano as bt
from bilstm_theano.data.read import read_corpus
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.model.run_files import SCORES
from bilstm_theano.tasks.registry import TASKS
from bilstm_theano.terminal import table
from bilstm_theano.training.progress import is_fraction

SEEDS = (1, 2, 3)
ENGLISH, CHINESE = "FacebookAI/roberta-base", "google-bert/bert-base-chinese"
UNCASED = "google-bert/bert-base-uncased"  # for names that are written without capitals
LONG_RUN = 300  # seconds; a corpus that takes longer gets one seed


@dataclass(frozen=True)
class Entry:
    task: str
    pattern: str  # of the files' names, within the corpus's folder
    splits: tuple[str, str | None, str]  # train, dev, test
    scores: list[str]
    reading: dict[str, Any] = field(default_factory=dict)
    rows: tuple[int, ...] = ()  # of each split, if they follow one another in a single table


_USUAL = ("train", "dev", "test")
CORPORA = {
    "atis": Entry("tag", "{}", ("train", "valid", "test"), ["f1", "intent_accuracy"]),
    "snips": Entry("tag", "{}", ("train", "valid", "test"), ["f1", "intent_accuracy"]),
    "conll2000": Entry("tag", "{}.txt", ("train", None, "test"), ["f1"]),
    "ud_english_ewt": Entry("tag", "en_ewt-ud-{}.conllu", _USUAL, ["accuracy"]),
    "resume_ner": Entry("tag", "{}.char.bmes", _USUAL, ["f1"]),
    "cluener": Entry("tag", "{}.json", ("train", None, "test"), ["f1"]),
    "cws_gsd": Entry("tag", "{}.txt", _USUAL, ["f1"]),
    "trec": Entry("classify", "TREC.{}", ("train", None, "test"), ["accuracy"], {"label_part": 1}),
    "sst2": Entry("classify", "stsa.binary.{}", _USUAL, ["accuracy"]),
    "chnsenticorp": Entry("classify", "{}.tsv", _USUAL, ["accuracy", "accuracy, not in train"]),
    "goemotions": Entry("classify", "{}.tsv", _USUAL, ["macro_f1"], {"multi_label": True}),
    "cmudict": Entry(
        "seq2seq",
        "cmudict-0.7b.{}",
        ("train-dev-20-21", "train-dev-1-21", "test"),
        ["sequence_error_rate"],
    ),
    "sigmorphon2021_g2p_fre": Entry("seq2seq", "fre_{}.tsv", _USUAL, ["sequence_error_rate"]),
    "e2e_nlg": Entry("seq2seq", "{}.csv", ("trainset", "devset", "testset_w_refs"), ["bleu"]),
    "shakespeare": Entry("language", "{}.txt", ("input", None, "input"), ["loss"]),
    **{
        f"ucr/{name}": Entry("classify", name + "_{}.ts", ("TRAIN", None, "TEST"), ["accuracy"])
        for name in ("JapaneseVowels", "BasicMotions", "GunPoint")
    },
    "etth1": Entry(
        "forecast",
        "ETTh1.csv",
        _USUAL,
        ["mse", "mae", "seasonal_naive_mse", "coverage"],
        {"horizon": 96},
        rows=(8640, 2880, 2880),
    ),
}
_MODELS = dict.fromkeys(["resume_ner", "cluener", "cws_gsd", "chnsenticorp"], CHINESE)
_MODELS |= dict.fromkeys(["atis", "snips"], UNCASED)


def paths_of(name: str, data: Path) -> dict[str, Path]:
    entry = CORPORA[name]
    parts = zip(_USUAL, entry.splits, strict=True)
    folder = data / name.partition("/")[0]
    return {split: folder / entry.pattern.format(part) for split, part in parts if part}


def parted(table: Path, counts: tuple[int, ...], folder: Path) -> dict[str, Path]:
    header, *rows = table.read_text(encoding="utf-8").splitlines(keepends=True)
    folder.mkdir(parents=True, exist_ok=True)
    paths, stream = {split: folder / f"{split}.csv" for split in _USUAL}, iter(rows)
    for path, count in zip(paths.values(), counts, strict=True):
        path.write_text("".join([header, *islice(stream, count)]), encoding="utf-8")
    return paths


def in_tenths(whole: Path, folder: Path) -> dict[str, Path]:
    """A text's first nine tenths to train on, and the rest to test."""
    text, paths = (
        whole.read_text(encoding="utf-8"),
        {s: folder / f"{s}.txt" for s in ("train", "test")},
    )
    folder.mkdir(parents=True, exist_ok=True)
    paths["train"].write_text(text[: len(text) * 9 // 10], encoding="utf-8")
    paths["test"].write_text(text[len(text) * 9 // 10 :], encoding="utf-8")
    return paths


def run(name: str, seed: int, data: Path, out: Path, pretrained: str = "") -> dict[str, float]:
    entry, paths = CORPORA[name], paths_of(name, data)
    result = out / pretrained / f"{name}-{seed}.json"
    if not result.exists():
        if entry.rows:
            paths = parted(paths["train"], entry.rows, out / name)
        elif paths["train"] == paths["test"]:
            paths = in_tenths(paths["train"], out / name)
        started = time.process_time()
        options = {"out": result.with_suffix(""), "overwrite": True, **paths, **entry.reading}
        if pretrained:
            options[pretrained] = _MODELS.get(name, ENGLISH)
        model = bt.train(task=entry.task, seed=seed, threads=1, **options)
        saved = json.loads((result.with_suffix("") / SCORES).read_text(encoding="utf-8"))
        scores = {"seconds": time.process_time() - started, **saved["test"]}
        if "accuracy, not in train" in entry.scores:
            train, test = (
                read_corpus(paths[s], TASKS[entry.task].wanted, ReadOptions())
                for s in ("train", "test")
            )
            seen = set(train.input_keys())
            new = test.take([row for row, key in enumerate(test.input_keys()) if key not in seen])
            scores["accuracy, not in train"] = model.task.score(new).values["accuracy"]
        result.write_text(json.dumps(scores), encoding="utf-8")
    return dict(json.loads(result.read_text(encoding="utf-8")))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path, default="../shared/data", help="the folder of corpora")
    parser.add_argument("--out", type=Path, default="runs/accuracy")
    parser.add_argument("--only", nargs="+", choices=list(CORPORA), default=list(CORPORA))
    parser.add_argument("--pretrained", choices=["vectors", "encoder"], default="")
    parser.add_argument("--seeds", type=int, choices=SEEDS, default=len(SEEDS), help="how many")
    args = parser.parse_args()
    rows = []
    for name in args.only:
        settings = args.data, args.out, args.pretrained
        runs = [run(name, SEEDS[0], *settings)]
        if runs[0]["seconds"] <= LONG_RUN:
            runs += [run(name, seed, *settings) for seed in SEEDS[1 : args.seeds]]
        seconds = statistics.mean(each["seconds"] for each in runs)
        for score in [*CORPORA[name].scores, *(x for x in runs[0] if "calibration" in x)]:
            unit, digits = (100, 1) if is_fraction(score) else (1, 3)
            values = [unit * each[score] for each in runs]
            spread = f"{statistics.stdev(values):.{digits}f}" if len(runs) > 1 else ""
            mean = f"{statistics.mean(values):.{digits}f}"
            rows.append([name, score, mean, spread, len(runs), f"{seconds:.0f}"])
    print(
        table(
            ["corpus", "score", "mean", "deviation", "seeds", "CPU seconds"], rows, left_columns=2
        )
    )


if __name__ == "__main__":
    main()
