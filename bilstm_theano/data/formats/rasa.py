"""Rasa's YAML and Markdown: examples under their intent, as `fly to [Oslo](city)`."""

import re
from collections.abc import Iterator

from bilstm_theano.data.examples import shorten
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.table import Table
from bilstm_theano.data.tagging.entities import Entity
from bilstm_theano.errors import needing_extra

_MARKUP = re.compile(
    r"\[([^\[\]]+)\](?:\(([^():]+)(?::[^()]*)?\)"  # [NYC](city) or [NYC](city:New York)
    r"""|\[?\{[^{}]{0,200}?["']entity["']\s*:\s*["']([^"']+)["'][^{}]*\}(?:(?:,\s*\{[^{}]*\})*\])?)"""
)
_ITEM = re.compile(r"\s*[-*+]\s*(.*)")
_HEADING = re.compile(r"##\s*intent\s*:(.+)")


def recognises(file: DataFile) -> bool:
    return any(line == "nlu:" or _HEADING.match(line) for line in file.filled)


def read(file: DataFile) -> Table:
    is_markdown = any(map(_HEADING.match, file.filled))
    marked = _from_markdown(file) if is_markdown else _from_yaml(file)
    rows = ((n, [intent, *_unmarked(text)]) for n, (intent, text) in enumerate(marked, 1))
    return Table("Rasa", ["intent", "text", "entities"], rows, "example")


def _from_markdown(file: DataFile) -> Iterator[tuple[str, str]]:
    heading = None
    for line in re.sub(r"<!--[^<]*?-->", "", "\n".join(file.lines)).split("\n"):
        if line.lstrip().startswith("#"):  # Synonyms and look-up tables are no examples.
            heading = _HEADING.match(line.lstrip())
        elif heading and line.strip():
            yield heading[1].strip(), _item(file, line)


def _from_yaml(file: DataFile) -> Iterator[tuple[str, str]]:
    with needing_extra("rasa", f"{file.name}: reading it"):
        import yaml
    try:
        # This loader builds only text, lists and dictionaries: the intent `no` is not False.
        for block in yaml.load("\n".join(file.lines), yaml.BaseLoader)["nlu"]:
            examples = block.get("examples", []) if "intent" in block else []
            if isinstance(examples, str):
                lines = (x for x in examples.split("\n") if x.strip()[:1] not in ("", "#"))
                examples = [_item(file, line) for line in lines]
            for each in examples:
                text = each if isinstance(each, str) else each["text"]
                yield block["intent"].strip(), text.strip()
    except (yaml.YAMLError, RecursionError) as error:
        raise file.error(f"broken YAML: {error}") from None
    except (KeyError, TypeError, AttributeError):
        raise file.error("expected Rasa's list nlu, of intents with their examples") from None


def _item(file: DataFile, line: str) -> str:
    if not (item := _ITEM.match(line)):
        raise file.error(f"the example {shorten(line.strip())!r} needs a dash before it")
    return item[1]


def _unmarked(marked: str) -> tuple[str, list[Entity]]:
    pieces, entities, size, done = [], [], 0, 0
    for found in _MARKUP.finditer(marked):
        start = size + found.start() - done
        pieces += [marked[done : found.start()], found[1]]
        size, done = start + len(found[1]), found.end()
        entities.append(Entity(start, size, found[2] or found[3], found[1]))
    return "".join([*pieces, marked[done:]]).rstrip("\r\n"), entities
