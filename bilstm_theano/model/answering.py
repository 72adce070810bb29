"""Answering a stream of inputs in flat memory, one line for each. It needs NumPy alone."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from bilstm_theano.errors import Unavailable, UserError
from bilstm_theano.heads.decode_options import DecodeOptions
from bilstm_theano.heads.head import Record
from bilstm_theano.inputs.input import Cutting
from bilstm_theano.tasks.task import Task

# Enough inputs to fill batches of like length, and few enough to keep memory flat.
CHUNK_INPUTS, _CHUNK_CHARACTERS = 1024, 250_000
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=str)


class Entry(NamedTuple):
    number: int  # of its line
    input: Any
    row: Any = None  # what a table holds around it


@dataclass(frozen=True)
class Answerer:
    task: Task
    name: str  # of the file, for messages
    cutting: Cutting
    decoding: DecodeOptions

    def __call__(self, chunk: list[Entry]) -> list[Record]:
        """A record for each. A refusal names its line, which is found by halving."""
        # Each chunk samples afresh, or equal conditions would get equal outputs.
        seed = self.decoding.seed + ((chunk[0].number - 1) << 32)
        try:
            inputs = [entry.input for entry in chunk]
            return self.task.predict(inputs, self.cutting, replace(self.decoding, seed=seed))
        except Unavailable:
            raise
        except UserError as error:
            if len(chunk) == 1:
                raise UserError(f"{self.name}, line {chunk[0].number}: {error}") from None
        return self(chunk[: len(chunk) // 2]) + self(chunk[len(chunk) // 2 :])

    def fields(self, entry: Entry, record: Record) -> dict[str, Any]:
        """Those of `--jsonl`. With the input among them, the lines are a training file."""
        if not isinstance(entry.input, str):
            return record.as_dict()
        name = self.task.wanted.sides[0]
        return {"text" if name == "tokens" else name: entry.input} | record.as_dict()

    def jsonl(self, lines: Iterable[str]) -> Iterator[str]:
        """What `predict --jsonl` prints for these lines."""
        for chunk in chunks(numbered(lines)):
            yield from map(as_json, map(self.fields, chunk, self(chunk)))


def numbered(inputs: Iterable[Any]) -> Iterator[Entry]:
    return (Entry(number, each) for number, each in enumerate(inputs, 1))


def chunks(entries: Iterable[Entry], size: int = CHUNK_INPUTS) -> Iterator[list[Entry]]:
    chunk, characters = [], 0
    for entry in entries:
        chunk.append(entry)
        characters += len(entry.input) if isinstance(entry.input, str) else 0
        if len(chunk) == size or characters >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def as_json(fields: dict[str, Any]) -> str:
    """One line, even to a reader that takes more characters for line breaks than JSON does."""
    line = _ENCODER.encode(fields)
    return line.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def as_line(text: str) -> str:
    for character in "\n\r\x85\u2028\u2029":
        text = text.replace(character, " ")
    return text
