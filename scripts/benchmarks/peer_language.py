"""The peers' language model and streams, each in the fastest of its ways."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from harness import EPOCHS, seconds_per_call
from streams import N_TAGS, items_of, text_of
from torch import nn


def epoch(
    data: str, length: int, n_in: int, n_h: int, batch: int, window: int, dropout: float
) -> float:
    """The fastest one, with oneDNN's LSTM, fused AdamW and batches that are views."""
    alphabet, ids = np.unique([*text_of(data, length)], return_inverse=True)
    lanes = torch.from_numpy(ids[: len(ids) // batch * batch].reshape(batch, -1).T.copy())
    table, lstm = nn.Embedding(len(alphabet), n_in), nn.LSTM(n_in, n_h)
    top = nn.Sequential(nn.Dropout(dropout), nn.Linear(n_h, len(alphabet)))
    params = [*table.parameters(), *lstm.parameters(), *top.parameters()]
    optimizer, epochs = torch.optim.AdamW(params, 0.002, fused=True), []
    for _ in range(EPOCHS):
        started, states = time.perf_counter(), None
        for first in range(0, len(lanes) - 1, window):
            rows = lanes[first : first + window + 1]
            h, (h_, c_) = lstm(table(rows[:-1]), states)
            states = h_.detach(), c_.detach()
            optimizer.zero_grad()
            nn.functional.cross_entropy(top(h).flatten(0, 1), rows[1:].flatten()).backward()
            nn.utils.clip_grad_norm_(params, 5.0, foreach=True)
            optimizer.step()
        epochs.append(time.perf_counter() - started)
    return min(epochs)


def _names(items: Any) -> list[str]:
    return sorted(set(items)) if isinstance(items, str) else [f"t{i}" for i in range(N_TAGS)]


def _seconds(step: Callable[[Any], str], items: Any) -> float:
    return seconds_per_call(lambda: [step(item) for item in items], [()])


def torch_steps(data: str, kind: str, n_in: int, n_h: int) -> float:
    """With one thread or all. Frames are taken as they are, neither checked nor scaled."""
    items, n_threads = items_of(data, kind, n_in), torch.get_num_threads()
    names = _names(items)
    cell, top, states = nn.LSTMCell(n_in, n_h), nn.Linear(n_h, len(names)), None
    vectors = {name: torch.randn(1, n_in) for name in names}

    def step(item: Any) -> str:
        nonlocal states
        x = vectors[item] if kind == "characters" else torch.from_numpy(item[None])
        states = cell(x, states)
        return names[int(top(states[0]).argmax())]

    times = []
    with torch.inference_mode():
        for count in (1, n_threads):
            torch.set_num_threads(count)
            times.append(_seconds(step, items))
    return min(times)


def onnx_steps(data: str, kind: str, n_in: int, n_h: int) -> float:
    """With one thread or all, and with outputs returned or bound to arrays."""
    import onnxruntime

    items = items_of(data, kind, n_in)
    names, times = _names(items), []
    vectors = {name: np.full((1, 1, n_in), 0.1, np.float32) for name in names}
    vector = vectors.__getitem__ if kind == "characters" else lambda frame: frame[None, None]

    def returned(session: Any, given: dict[str, Any], item: Any) -> str:
        given["x"] = vector(item)
        logits, given["h_"], given["c_"] = session.run(None, given)
        return names[logits.argmax()]

    def bound(session: Any, binding: Any, arrays: dict[str, Any], item: Any) -> str:
        arrays["x"][...] = vector(item)
        session.run_with_iobinding(binding)
        arrays["h_"][...], arrays["c_"][...] = arrays["h"], arrays["c"]
        return names[arrays["logits"].argmax()]

    for n_threads in (1, 0):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = n_threads
        session = onnxruntime.InferenceSession(_onnx_step(n_in, n_h, len(names)), options)
        binding, arrays = session.io_binding(), {}
        for ends, bind in [
            (session.get_inputs(), binding.bind_ortvalue_input),
            (session.get_outputs(), binding.bind_ortvalue_output),
        ]:
            for end in ends:
                arrays[end.name] = np.zeros(end.shape, np.float32)
                bind(end.name, onnxruntime.OrtValue.ortvalue_from_numpy(arrays[end.name]))
        given = {name: arrays[name].copy() for name in ("x", "h_", "c_")}
        ways = partial(returned, session, given), partial(bound, session, binding, arrays)
        times += [_seconds(way, items) for way in ways]
    return min(times)


def _onnx_step(n_in: int, n_h: int, n_out: int) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    rng = np.random.default_rng(0)
    shapes: dict[str, tuple[int, ...]] = {"W": (1, 4 * n_h, n_in), "R": (1, 4 * n_h, n_h)}
    shapes |= {"B": (1, 8 * n_h), "V": (n_h, n_out), "b": (n_out,)}
    weights = [
        numpy_helper.from_array(rng.uniform(-0.1, 0.1, shape).astype(np.float32), name)
        for name, shape in shapes.items()
    ]
    inputs = ["x", "W", "R", "B", "", "h_", "c_"]
    nodes = [
        helper.make_node("LSTM", inputs, ["", "h", "c"], hidden_size=n_h),
        helper.make_node("MatMul", ["h", "V"], ["product"]),
        helper.make_node("Add", ["product", "b"], ["logits"]),
    ]
    widths = {"x": n_in, "h_": n_h, "c_": n_h, "logits": n_out, "h": n_h, "c": n_h}
    ends = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 1, width])
        for name, width in widths.items()
    ]
    graph = helper.make_graph(nodes, "step", ends[:3], ends[3:], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return bytes(model.SerializeToString())
