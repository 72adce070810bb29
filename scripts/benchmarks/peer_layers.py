"""The peers' layers, each in the faster of its ways."""

from typing import Any

import numpy as np
from harness import layer_batches, seconds_per_call


def torch_layer(cell: str, batch: int, n_in: int, n_h: int, ragged: bool, train: bool) -> float:
    import torch
    from torch.nn.utils.rnn import pack_padded_sequence

    recurrent = (torch.nn.LSTM if cell == "lstm" else torch.nn.GRU)(n_in, n_h, bidirectional=True)
    batches = [
        (torch.from_numpy(seq_x), torch.from_numpy(mask.sum(0).astype(np.int64)))
        for seq_x, mask in layer_batches(batch, n_in, ragged)
    ]

    def finish(h: Any) -> None:
        if train:
            recurrent.zero_grad()
            (h**2).sum().backward()

    def padded(seq_x: Any, lengths: Any) -> None:
        # Its backward direction reads the padding, so this way is faster than it is right.
        finish(recurrent(seq_x)[0])

    def packed(seq_x: Any, lengths: Any) -> None:
        finish(recurrent(pack_padded_sequence(seq_x, lengths, enforce_sorted=False))[0].data)

    with torch.inference_mode(not train):
        return min(seconds_per_call(way, batches) for way in (padded, packed))


def jax_layer(cell: str, batch: int, n_in: int, n_h: int, ragged: bool, train: bool) -> float:
    """Our cell, peephole and all, with the gates joined and the input product hoisted."""
    import jax
    import jax.numpy as jnp

    def direction(weights: Any, seq_x: Any, mask: Any, reverse: bool) -> Any:
        W, U, b, vo = weights

        def step(states: Any, inputs: Any) -> Any:
            (c_, h_), (m, projected) = states, inputs
            i, f, candidate, o = jnp.split(projected + h_ @ U, 4, axis=1)
            c = jax.nn.sigmoid(i) * jnp.tanh(candidate) + jax.nn.sigmoid(f) * c_
            h = jax.nn.sigmoid(o + c @ vo) * jnp.tanh(c)
            c, h = m * c + (1 - m) * c_, m * h + (1 - m) * h_
            return (c, h), h

        zeros = jnp.zeros((batch, n_h))
        return jax.lax.scan(
            step, (zeros, zeros), (mask[..., None], seq_x @ W + b), reverse=reverse
        )[1]

    def loss(weights: Any, seq_x: Any, mask: Any) -> Any:
        return sum((direction(weights[d], seq_x, mask, d == 1) ** 2).sum() for d in range(2))

    rng = np.random.default_rng(0)
    shapes = [(n_in, 4 * n_h), (n_h, 4 * n_h), (4 * n_h,), (n_h, n_h)]
    weights = [[jnp.float32(rng.uniform(-0.1, 0.1, shape)) for shape in shapes] for _ in range(2)]
    gradient, batches = jax.jit(jax.grad(loss)), jax.device_put(layer_batches(batch, n_in, ragged))
    return seconds_per_call(lambda *each: jax.block_until_ready(gradient(weights, *each)), batches)


def onnx_layer(cell: str, batch: int, n_in: int, n_h: int, ragged: bool, train: bool) -> float:
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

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
    session = onnxruntime.InferenceSession(model.SerializeToString())
    feeds = [
        (None, {"x": seq_x, "lengths": mask.sum(0).astype(np.int32)})
        for seq_x, mask in layer_batches(batch, n_in, ragged)
    ]
    return seconds_per_call(session.run, feeds)
