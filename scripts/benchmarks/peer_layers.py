"""The peers' layers, each in the faster of its ways."""

import tempfile
from functools import cache
from typing import Any

import numpy as np
from harness import layer_batches, seconds_per_call
from peer_cells import PeerCell, peer_cell


def torch_layer(
    cell: str, batch: int, n_in: int, n_h: int, ragged: bool, train: bool, int8: bool = False
) -> float:
    import torch
    from torch.nn.utils.rnn import pack_padded_sequence

    recurrent = (torch.nn.LSTM if cell == "lstm" else torch.nn.GRU)(n_in, n_h, bidirectional=True)
    if int8:
        recurrent = torch.ao.quantization.quantize_dynamic(torch.nn.Sequential(recurrent))[0]
    batches = [
        (
            torch.from_numpy(seq_x).requires_grad_(train),
            torch.from_numpy(mask.sum(0).astype(np.int64)),
        )
        for seq_x, mask in layer_batches(batch, n_in, ragged)
    ]

    def finish(seq_x: Any, h: Any) -> None:
        if train:
            torch.autograd.grad((h**2).sum(), [seq_x, *recurrent.parameters()])

    def padded(seq_x: Any, lengths: Any) -> None:
        # Its backward direction reads the padding, so this way is faster than it is right.
        finish(seq_x, recurrent(seq_x)[0])

    def packed(seq_x: Any, lengths: Any) -> None:
        finish(seq_x, recurrent(pack_padded_sequence(seq_x, lengths, enforce_sorted=False))[0].data)

    with torch.inference_mode(not train):
        return min(seconds_per_call(way, batches) for way in (padded, packed))


def _weights(cell: PeerCell, n_in: int) -> list[dict[str, np.ndarray]]:
    rng, shapes = (
        np.random.default_rng(0),
        cell.shapes | {"W": (n_in, cell.width), "b": (cell.width,)},
    )
    return [
        {k: rng.uniform(-0.1, 0.1, s).astype("float32") for k, s in shapes.items()}
        for _ in range(2)
    ]


def _masked_step(xp: Any, cell: PeerCell) -> Any:
    def step(weights: Any, states: Any, live: Any, a: Any) -> Any:
        new, output = cell.step(xp, weights, a, *states)
        pairs = zip(new, states, strict=True)
        return tuple(
            xp.where(live.reshape(-1, *[1] * (n.ndim - 1)), n, o) for n, o in pairs
        ), output

    return step


@cache
def _jax_gradient(name: str, n_h: int) -> Any:
    import jax
    import jax.numpy as jnp

    cell = peer_cell(name, n_h)
    step = _masked_step(jnp, cell)

    def direction(w: Any, seq_x: Any, mask: Any, reverse: bool) -> Any:
        zeros = tuple(jnp.zeros((seq_x.shape[1], *shape)) for shape in cell.states)
        inputs = mask > 0, seq_x @ w["W"] + w["b"]
        _, outputs = jax.lax.scan(lambda s, each: step(w, s, *each), zeros, inputs, reverse=reverse)
        return cell.after(jnp, w, outputs)

    def loss(weights: Any, seq_x: Any, mask: Any) -> Any:
        return sum((direction(weights[d], seq_x, mask, d == 1) ** 2).sum() for d in range(2))

    return jax.jit(jax.grad(loss, argnums=(0, 1)))


def jax_layer(cell: str, batch: int, n_in: int, n_h: int, ragged: bool, train: bool) -> float:
    """Our very cell, under `jit` and `scan`."""
    import jax

    gradient, weights = (
        _jax_gradient(cell, n_h),
        jax.device_put(_weights(peer_cell(cell, n_h), n_in)),
    )
    batches = jax.device_put(layer_batches(batch, n_in, ragged))
    return seconds_per_call(lambda *each: jax.block_until_ready(gradient(weights, *each)), batches)


@cache
def _torch_steps(name: str, n_h: int) -> list[Any]:
    import torch

    torch._dynamo.config.recompile_limit = 64  # every cell's step has the same code around it
    eager = _masked_step(torch, peer_cell(name, n_h))
    return [eager, torch.compile(eager, dynamic=False)]


def torch_loop_layer(
    cell: str, batch: int, n_in: int, n_h: int, ragged: bool, train: bool
) -> float:
    """Our very cell in a Python loop, with its step eager or under `torch.compile`."""
    import torch

    own = peer_cell(cell, n_h)
    weights = [
        {k: torch.tensor(v, requires_grad=True) for k, v in w.items()} for w in _weights(own, n_in)
    ]
    batches = [
        (torch.from_numpy(seq_x).requires_grad_(), torch.from_numpy(mask > 0))
        for seq_x, mask in layer_batches(batch, n_in, ragged)
    ]

    def gradient(step: Any, seq_x: Any, mask: Any) -> None:
        loss = 0
        for w, order in zip(weights, (1, -1), strict=True):
            # Needing a gradient from the start spares a second compilation.
            states = tuple(torch.zeros(batch, *shape, requires_grad=True) for shape in own.states)
            inputs, outputs = (
                zip(mask.unbind(), (seq_x @ w["W"] + w["b"]).unbind(), strict=True),
                [],
            )
            for live, a in list(inputs)[::order]:
                states, output = step(w, states, live, a)
                outputs.append(output)
            loss += (own.after(torch, w, torch.stack(outputs)) ** 2).sum()
        torch.autograd.grad(loss, [seq_x, *(each for w in weights for each in w.values())])

    ways = _torch_steps(cell, n_h)
    return min(seconds_per_call(gradient, [(way, *each) for each in batches]) for way in ways)


def onnx_layer(
    cell: str, batch: int, n_in: int, n_h: int, ragged: bool, train: bool, int8: bool = False
) -> float:
    import onnxruntime
    from onnx import TensorProto, helper, load, numpy_helper

    rng = np.random.default_rng(0)
    shapes = {"W": (2, 4 * n_h, n_in), "R": (2, 4 * n_h, n_h), "B": (2, 8 * n_h)}
    weights = [
        numpy_helper.from_array(rng.uniform(-0.1, 0.1, shape).astype(np.float32), name)
        for name, shape in shapes.items()
    ]
    node = helper.make_node(
        "LSTM", ["x", *shapes, "lengths"], ["h"], hidden_size=n_h, direction="bidirectional"
    )
    inputs = [
        helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, batch, n_in]),
        helper.make_tensor_value_info("lengths", TensorProto.INT32, [batch]),
    ]
    outputs = [helper.make_tensor_value_info("h", TensorProto.FLOAT, None)]
    graph = helper.make_graph([node], "lstm", inputs, outputs, weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    if int8:
        from onnxruntime.quantization import quantize_dynamic

        with tempfile.TemporaryDirectory() as folder:
            quantize_dynamic(model, f"{folder}/int8.onnx")
            model = load(f"{folder}/int8.onnx")
    session = onnxruntime.InferenceSession(model.SerializeToString())
    feeds = [
        (None, {"x": seq_x, "lengths": mask.sum(0).astype(np.int32)})
        for seq_x, mask in layer_batches(batch, n_in, ragged)
    ]
    return seconds_per_call(session.run, feeds)
