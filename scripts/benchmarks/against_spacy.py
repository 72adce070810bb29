"""Entity F1, training time and prediction speed, beside spaCy's pipeline for the CPU.

    python -m venv /tmp/spacy && /tmp/spacy/bin/pip install spacy
    python scripts/benchmarks/against_spacy.py --spacy /tmp/spacy/bin/python

Both sides start from nothing, with their default options, one thread and the same tokens. Trained
models are kept in --out, so a second run only measures prediction again.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from accuracy import paths_of
from harness import seconds_per_call

import bilstm_theano as bt
from bilstm_theano.data.read import read_corpus
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.metrics.spans import spans
from bilstm_theano.tasks.registry import TASKS
from bilstm_theano.terminal import table

LANGUAGES = {"resume_ner": "zh", "snips": "en", "atis": "en"}
Examples = list[tuple[list[str], list[Any]]]  # tokens, and their tags or spans


def read(path: Path) -> Examples:
    corpus = read_corpus(path, TASKS["tag"].wanted, ReadOptions())
    assert corpus.tokens is not None and corpus.tags is not None
    return list(zip(corpus.tokens, corpus.tags, strict=True))


def with_spans(examples: Examples) -> Examples:
    return [(tokens, spans(tags, "BIO")) for tokens, tags in examples]  # any scheme is read alike


def spacy_side(python: str, folder: Path, data: dict[str, Any]) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "data.json").write_text(json.dumps(data), encoding="utf-8")
    script = Path(__file__).with_name("peer_spacy.py")
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    result: dict[str, Any] = {}
    for step in ("fit", "predict"):
        if step == "predict" or not (folder / "fit.json").exists():
            command = [python, str(script), step, str(folder)]
            subprocess.run(command, check=True, env=one_thread, stdout=sys.stderr)
        result |= json.loads((folder / f"{step}.json").read_bytes())
    return result


def our_side(folder: Path, data: dict[str, Examples]) -> dict[str, Any]:
    if not (timing := folder / "seconds.json").exists():
        started = time.process_time()
        bt.train(train=data["train"], dev=data["dev"], out=folder, overwrite=True, threads=1)
        timing.write_text(json.dumps(time.process_time() - started), encoding="utf-8")
    model, texts = bt.load(folder), [tokens for tokens, _ in data["test"]]

    def find(texts: list[list[str]]) -> list[Any]:
        records = model.predict(texts)
        return [[(s.type, s.token_start, s.token_end) for s in each.spans] for each in records]

    return {
        "seconds": json.loads(timing.read_bytes()),
        "spans": find(texts),
        "all": seconds_per_call(find, [(texts,)]),
        "one": seconds_per_call(find, [([words],) for words in texts[:100]]),
    }


def cells(side: dict[str, Any], test: Examples) -> list[str]:
    gold = {(row, *span) for row, (_, each) in enumerate(test) for span in each}
    found = {(row, *span) for row, each in enumerate(side["spans"]) for span in each}
    f1, tokens = 2 * len(gold & found) / (len(gold) + len(found)), sum(len(w) for w, _ in test)
    speeds = f"{tokens / side['all']:,.0f}", f"{1000 * side['one']:.2f}"
    return [f"{100 * f1:.1f}", f"{side['seconds']:.0f}", *speeds]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--spacy", required=True, help="the Python of an environment with spaCy")
    parser.add_argument("--data", type=Path, default="../shared/data", help="the folder of corpora")
    parser.add_argument("--out", type=Path, default="runs/spacy")
    parser.add_argument("--only", nargs="+", choices=list(LANGUAGES), default=list(LANGUAGES))
    parser.add_argument("--sentences", type=int, help="train on only so many, drawn at random")
    args = parser.parse_args()
    bt.set_threads(1)
    rows = []
    for name in args.only:
        data = {split: read(path) for split, path in paths_of(name, args.data).items()}
        if args.sentences:
            data["train"] = random.Random(0).sample(data["train"], args.sentences)
        marked = {split: with_spans(examples) for split, examples in data.items()}
        folder = args.out / f"{name}-{len(data['train'])}"
        settings = {"language": LANGUAGES[name]}
        theirs = spacy_side(args.spacy, folder / "spacy", settings | marked)
        rows += [[name, "ours", *cells(our_side(folder / "ours", data), marked["test"])]]
        rows += [["", f"spaCy {theirs['version']}", *cells(theirs, marked["test"])]]
    header = ["corpus", "", "F1", "CPU seconds to train", "tokens a second", "ms for one sentence"]
    print(table(header, rows, left_columns=2))


if __name__ == "__main__":
    main()
