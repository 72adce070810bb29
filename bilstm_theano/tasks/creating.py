"""A model to train: a new one, or an old one with room for new data."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bilstm_theano.data.corpus import Corpus
from bilstm_theano.errors import UserError
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.pretrained.hub import names_model
from bilstm_theano.features.pretrained.source import Source
from bilstm_theano.features.pretrained.states import find_encoder
from bilstm_theano.features.pretrained.table import read_table
from bilstm_theano.features.schema import Schema
from bilstm_theano.features.vectors import read_vectors
from bilstm_theano.features.words import normal_form
from bilstm_theano.inputs.input import Input
from bilstm_theano.tasks.defaults import settle
from bilstm_theano.tasks.task import Task

if TYPE_CHECKING:
    from bilstm_theano.recurrent.cell import Cell


def create(
    kind: type[Task], given: ModelOptions, train: Corpus, seed: int, cell: "Cell | None" = None
) -> Task:
    kind.require_targets(train)
    options = settle(given, kind.sizes(train), kind.choices(given, train))
    reads = next(each for each in kind.input_kinds if each.is_in(train))
    schema = _learn(kind, reads, options, train)
    sources, table = _sources(given)
    schema = replace(schema, pretrained=sources)
    if file := given.vectors if table is None else None:
        words, vectors = _from_file(file, options, schema, train)
        if given.embedding not in (None, size := vectors.shape[1]):
            raise UserError(f"{file} has vectors of size {size}: leave --embedding out")
        options = replace(options, embedding=size)
        schema = schema.extended(
            replace(schema, vocabularies=schema.vocabularies | {"words": words})
        )
    task = kind(reads, options, train.style, schema).build(cell, np.random.default_rng(seed))
    for channel in task.input.pretrained:
        assert train.tokens is not None
        channel.fill(schema.respelled(train.tokens), table)
    if file:
        task.params["words.embeddings"].get_value(borrow=True)[schema["words"].encode(words)] = (
            vectors
        )
    return _counted(task, train)


def extend(base: Task, options: ModelOptions, train: Corpus, seed: int) -> Task:
    """A model that starts from the base's weights and also knows the new data's symbols."""
    base.require_targets(train)
    base.input.check(train)
    kind, reads = type(base), type(base.input)
    alike = replace(train, tokens=base.schema.respelled(train.tokens)) if train.tokens else train
    schema = base.schema.extended(_learn(kind, reads, options, alike))
    task = kind(reads, options, base.style, schema).build(base.cell, np.random.default_rng(seed))
    for name, param in base.params.items():
        old = param.get_value(borrow=True)
        task.params[name].get_value(borrow=True)[tuple(map(slice, old.shape))] = old
    for name, array in base.counted.items():
        task.counted[name][...] = array
    return _counted(task, train)


def _learn(kind: type[Task], reads: type[Input], options: ModelOptions, train: Corpus) -> Schema:
    learnt = reads.learn(options, train)
    for head in kind.head_kinds(options):
        if getattr(train, head.part) is not None:
            learnt |= head.learn(options, train)
    return Schema.of(learnt)


def _counted(task: Task, train: Corpus) -> Task:
    for head in task.heads:
        head.count(train)
    return task


def _sources(given: ModelOptions) -> tuple[dict[str, Source], np.ndarray | None]:
    """The pretrained models that the options name, and the table of subwords if there is one."""
    sources, table = {}, None
    if given.vectors and names_model(given.vectors):
        sources["vectors"], table = read_table(given.vectors)
    if given.encoder:
        sources["encoder"] = find_encoder(given.encoder)
    return sources, table


def _from_file(
    path: str, options: ModelOptions, schema: Schema, train: Corpus
) -> tuple[list[str], np.ndarray]:
    def form(word: str) -> str | None:
        is_symbol = train.style.inputs != "characters" or len(word) == 1
        return (normal_form(word) if options.normalize else word) if is_symbol else None

    return read_vectors(path, schema["words"].symbols, form)
