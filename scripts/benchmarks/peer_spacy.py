"""spaCy's side of against_spacy.py. It runs in spaCy's environment, and answers in JSON."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import spacy
from harness import seconds_per_call
from spacy.cli.init_config import init_config
from spacy.cli.train import train
from spacy.tokens import Doc, DocBin, Span

BATCH_SIZES = (64, 256, 1000)  # the fastest counts


def fit(folder: Path, data: dict[str, Any]) -> dict[str, Any]:
    """What `spacy init config --pipeline ner` and `spacy train` do by default."""
    vocabulary = spacy.blank(data["language"]).vocab
    for split in ("train", "dev"):
        docs = DocBin()
        for words, spans in data[split]:
            doc = Doc(vocabulary, words)
            doc.ents = [Span(doc, start, end, kind) for kind, start, end in spans]
            docs.add(doc)
        docs.to_disk(folder / f"{split}.spacy")
    config = init_config(lang=data["language"], pipeline=["ner"], optimize="efficiency")
    # Both sides get the corpus's own tokens.
    config["corpora"]["train"]["gold_preproc"] = config["corpora"]["dev"]["gold_preproc"] = True
    config.to_disk(folder / "config.cfg")
    paths = {f"paths.{split}": str(folder / f"{split}.spacy") for split in ("train", "dev")}
    started = time.process_time()
    train(folder / "config.cfg", folder, overrides=paths)
    return {"seconds": time.process_time() - started}


def predict(folder: Path, data: dict[str, Any]) -> dict[str, Any]:
    nlp, texts = spacy.load(folder / "model-best"), [words for words, _ in data["test"]]

    def find(texts: list[list[str]], size: int) -> list[Any]:
        docs = nlp.pipe((Doc(nlp.vocab, words) for words in texts), batch_size=size)
        return [[(span.label_, span.start, span.end) for span in doc.ents] for doc in docs]

    return {
        "spans": find(texts, BATCH_SIZES[0]),
        "all": min(seconds_per_call(find, [(texts, size)]) for size in BATCH_SIZES),
        "one": seconds_per_call(find, [([words], 1) for words in texts[:100]]),
        "version": spacy.__version__,
    }


if __name__ == "__main__":
    step, folder = {"fit": fit, "predict": predict}[sys.argv[1]], Path(sys.argv[2])
    result = step(folder, json.loads((folder / "data.json").read_bytes()))
    (folder / f"{sys.argv[1]}.json").write_text(json.dumps(result), encoding="utf-8")
