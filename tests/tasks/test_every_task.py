import json
import pickle
from copy import deepcopy
from functools import cache

import numpy as np
import pytest
from reading import read_corpus
from tiny_tasks import EXAMPLES, predict, tiny, whole_batch

import bilstm_theano as bt
from bilstm_theano.compiler.frontend.fuse import unfused
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.model.description import checksum, describe, restore
from bilstm_theano.model.inspection import answered_batch
from bilstm_theano.model.model import Model
from bilstm_theano.tasks.compiled import CompiledNetwork
from bilstm_theano.tasks.creating import extend

every_task = pytest.mark.parametrize("name", EXAMPLES)
INPUTS = {name: [example[0] for example in examples] for name, examples in EXAMPLES.items()}
made = cache(tiny)


@cache
def loss_and_gradients(name):
    task, _ = made(name)
    graph = task.network.graph(training=False)
    loss = bt.fuse(graph.loss)
    outputs = [loss, *bt.grad(loss, list(task.params.values()))]
    function = bt.function(list(graph.inputs.values()), outputs)
    return lambda batch: function(*(batch[key] for key in graph.inputs))


def assert_close(first, second):
    for one, other in zip(first, second, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-4)


def fields(records):
    return [
        {
            key: pytest.approx(v, abs=1e-4) if "probab" in key else v
            for key, v in r.as_dict().items()
        }
        for r in records
    ]


@every_task
def test_a_batch_is_the_sum_of_its_examples(name):
    task, corpus = made(name)
    run = loss_and_gradients(name)
    alone = [run(whole_batch(task, corpus.take([row]))) for row in range(len(corpus))]
    together = run(whole_batch(task, corpus))
    assert_close(together, map(sum, zip(*alone, strict=True)))
    assert all(gradient.any() for gradient in together[1:])


@every_task
def test_junk_in_the_padding_changes_nothing(name):
    batch = whole_batch(*made(name))
    spoiled = deepcopy(batch)
    for mask, keys in {
        "mask": ["words", "tags", "spellings"],
        "character_mask": ["characters"],
        "target_mask": ["previous", "targets"],
    }.items():
        for key in batch.keys() & keys:
            assert not batch[mask].all()
            spoiled[key][batch[mask] == 0] = batch[key].max()
    assert_close(loss_and_gradients(name)(spoiled), loss_and_gradients(name)(batch))


@pytest.mark.parametrize("name", ["tag", "classify", "seq2seq"])
def test_an_input_that_is_all_padding_stays_finite(name):
    batch, _ = answered_batch(made(name)[0], [INPUTS[name][0], ""])
    assert not batch["mask"][1].any()
    assert all(np.isfinite(array).all() for array in loss_and_gradients(name)(batch))


@every_task
def test_every_scan_of_training_is_fused(name):
    graph = made(name)[0].network.graph(training=True)
    assert unfused(graph.loss) == []
    assert graph.inputs.keys() == whole_batch(*made(name), np.random.default_rng(0)).keys()


@every_task
def test_predictions_keep_their_order_and_blanks_get_empty_ones(name):
    task, _ = made(name)
    alone = [predict(task, [given])[0] for given in INPUTS[name]]
    first, *rest = predict(task, [" \t", *INPUTS[name], ""])
    assert [record.as_dict() for record in rest[:-1]] == fields(alone)
    assert first.as_text() == rest[-1].as_text() == ""
    assert predict(task, []) == []
    json.dumps([record.as_dict() for record in [first, *rest]])


@every_task
def test_a_pickled_model_predicts_alike_without_fusion(name):
    task, _ = made(name)
    restored = pickle.loads(pickle.dumps(Model(task, ReadOptions()))).task
    restored.run = CompiledNetwork(restored.network, fused=False)
    expected = fields(predict(task, INPUTS[name]))
    assert [record.as_dict() for record in predict(restored, INPUTS[name])] == expected


def paths(value, path=()):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield (*path, key)
            yield from paths(inner, (*path, key))


@every_task
def test_a_damaged_description_gives_a_user_error_or_a_task(name):
    task, _ = made(name)
    refused = 0
    for *parents, key in paths(describe(task, ReadOptions())):
        for junk in [None, -1, 10**12, "x", [], [[]], {}, True, [float("nan")]]:
            description = holder = deepcopy(describe(task, ReadOptions()))
            for parent in parents:
                holder = holder[parent]
            holder[key] = junk
            try:
                restore(description | {"id": checksum(description)})
            except bt.UserError:
                refused += 1
    assert refused > 200


def test_extending_keeps_what_was_learnt_and_adds_the_new():
    task, _ = made("tag")
    new = read_corpus([(["from", "Zürich"], ["O", "B-from"], "origin")], "tag")
    grown = extend(task, task.options, new, seed=1)
    for kind, symbol in [("words", "zürich"), ("tags", "B-from"), ("labels", "origin")]:
        old = task.schema[kind].symbols
        assert grown.schema[kind].symbols[: len(old)] == old and symbol in grown.schema[kind]
    for key, param in task.params.items():
        old = param.get_value()
        assert (grown.params[key].get_value()[tuple(map(slice, old.shape))] == old).all()
    with pytest.raises(bt.UserError, match="trained with labels"):
        extend(task, task.options, read_corpus([(["from"], ["O"])], "tag"), seed=1)


def test_a_users_cell_decodes_and_must_be_given_again():
    def _step(x, h_, W, U):
        return [bt.tensor.tanh(x.dot(W) + h_.dot(U))]

    cell = bt.Cell(_step, name="mine", W=("n_in", "n_h"), U=("n_h", "n_h"))
    task, _ = tiny("seq2seq", cell=cell, hidden=1, layers=1, bidirectional=False)
    task.run = CompiledNetwork(task.network, fused=False)
    assert predict(task, ["cat"])[0].log_probability < 0
    assert restore(describe(task, ReadOptions()), cell)[0].params.keys() == task.params.keys()
    with pytest.raises(bt.UserError, match="cell of its own, 'mine'"):
        restore(describe(task, ReadOptions()))


@pytest.mark.parametrize(
    ("name", "option"),
    [("classify", "crf"), ("classify", "intent"), ("generate", "chars"), ("seq2seq", "ngrams")],
)
def test_an_option_that_the_task_cannot_use_is_refused(name, option):
    with pytest.raises(bt.UserError, match=f"--{option} needs"):
        tiny(name, **{option: True})


@pytest.mark.parametrize(
    ("name", "inputs", "options", "message"),
    [
        ("tag", "one text", {}, "give a list"),
        ("tag", [np.ones((2, 3))], {}, "a text or a list of tokens"),
        ("tag", ["a " * 50_001], {}, "the limit is 50,000"),
        ("tag", ["a"], {"beam": 2}, "--beam is for generate"),
        ("generate", ["orc"], {}, "no condition orc; it has dwarf, elf"),
        ("generate", ["elf"], {"beam": 3, "temperature": 1.0}, "give one of them"),
        ("seq2seq", ["a"], {"beam": 0}, "at least 1"),
    ],
)
def test_wrong_inputs_are_named(name, inputs, options, message):
    with pytest.raises(bt.UserError, match=message):
        predict(made(name)[0], inputs, **options)
