"""The formats, in the order in which they are tried. Each is the module of its name here."""

from typing import NamedTuple


class Format(NamedTuple):
    targets: tuple[str, ...] = ("tags", "labels", "outputs", "numbers", "future")
    is_text: bool = True  # Other formats go by a file's name, whatever --format says.


FORMATS = {
    "running": Format(("outputs",), is_text=False),
    "parallel": Format(is_text=False),
    "brat": Format(("tags",), is_text=False),
    "classes": Format(("labels", "outputs"), is_text=False),
    "arrays": Format(("tags", "labels", "numbers", "future"), is_text=False),
    "ucr": Format(("labels", "numbers")),
    "excel": Format(is_text=False),
    "parquet": Format(is_text=False),
    "label-studio": Format(),
    "jsonl": Format(),
    "separated": Format(),
    "rasa": Format(),
    "lexicon": Format(("outputs",)),
    "fasttext": Format(("labels", "outputs")),
    "conllu": Format(("tags",)),
    "matrix": Format(("tags", "labels", "numbers", "future")),
    "tsv": Format(),
    "csv": Format(),
    "slashed": Format(("tags",)),
    "segmented": Format(("tags",)),
    "columns": Format(("tags",)),
    "lines": Format(("labels", "outputs", "numbers")),
}
