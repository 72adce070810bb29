"""A fused scan as ONNX's Scan, with what does not depend on its states done before it."""

from collections.abc import Callable, Sequence

from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.build import apply, reshape
from bilstm_theano.compiler.ir.graph import OPAQUE, Node, Step, in_order
from bilstm_theano.compiler.ir.ops import OPS
from bilstm_theano.compiler.ir.sizes import Size
from bilstm_theano.compiler.onnx.writer import Writer


def scan(w: Writer, node: Node, *args: str) -> list[str]:
    step: Step = node["step"]
    own = slice(step.n_sequences, step.n_sequences + step.n_states)
    states, finals = step.parameters[own], step.results[: step.n_states]
    fixed, stacked = _hoisted(node)
    inside = in_order(step.results, known=[*fixed, *stacked])
    read = dict.fromkeys([*step.results, *(arg for each in inside for arg in each.args)])
    sequences = {each: stacked[each] for each in read if each in stacked}
    if not sequences:  # Scan counts its steps by one
        sequences[Node("parameter", [], "int64", (), key="t")] = build.arange(node["n_steps"])

    body = w.body()
    body.measurer = w.measurer
    inputs = {each: body.declared(each.dtype, each.ndim) for each in [*states, *sequences]}
    body.names = {each: w.value(fixed[each]) for each in read if each in fixed}
    body.names |= {each: declared.name for each, declared in inputs.items()}
    outputs = [(body.value(x), body.declared(x.dtype, x.ndim)) for x in finals + step.results]
    names = w.add_several(
        "Scan",
        [*args[own], *map(w.value, sequences.values())],
        len(outputs),
        body=body.graph("step", list(inputs.values()), outputs),
        num_scan_inputs=len(sequences),
        scan_input_directions=[int(node["reverse"])] * len(sequences),
        scan_output_directions=[int(node["reverse"])] * len(step.results),
    )
    return names[step.n_states :] + names[: step.n_states]


def _hoisted(scan: Node) -> tuple[dict[Node, Node], dict[Node, Node]]:
    """For a step's nodes, those outside that hold their one value, or their value at every step."""
    step: Step = scan["step"]
    pairs = list(zip(step.parameters, scan.args, strict=True))
    fixed, stacked = (
        dict(pairs[step.n_sequences + step.n_states :]),
        dict(pairs[: step.n_sequences]),
    )
    for node in in_order(step.results, known=step.parameters):
        if all(each in fixed for each in node.args):
            fixed[node] = node.on(*(fixed[each] for each in node.args))
        elif all(each in fixed or each in stacked for each in node.args):
            args = [stacked.get(each) or fixed[each] for each in node.args]
            if whole := _at_every_step(node, args, scan["n_steps"]):
                stacked[node] = whole
    return fixed, stacked


def _at_every_step(node: Node, args: Sequence[Node], n_steps: Size) -> Node | None:
    if OPS[node.op].kind == "elementwise":
        args = [build.with_rank(each, node.ndim + 1) for each in args]
        return apply(node.op, *args, dtype=node.dtype)
    if node.op == "reshape":
        return reshape(args[0], (n_steps, *node.shape))
    if node.op == "matmul" and args[1].ndim == 2:
        return build.matmul(*args)
    return None


def best_path(emissions: Node, lengths: Node, moves: Node, start: Node, end: Node) -> Node:
    """Viterbi's algorithm as two scans, with the sums and the ties of `meanings.best_path`."""
    n_steps, batch, n_tags = emissions.shape
    positions = reshape(build.arange(n_steps), (n_steps, 1))
    live = apply("lt", positions, reshape(lengths, (1, batch)))  # (T, B)

    def forward(emission: Node, arriving: Node, moves: Node) -> list[Node]:
        best = apply("add", arriving, emission)  # (B, K)
        lowered = apply("sub", best, build.reduce("max", best, [1]))
        ways = apply("add", reshape(lowered, (batch, n_tags, 1)), build.with_rank(moves, 3))
        return [reshape(build.reduce("max", ways, [1]), best.shape), best]

    def backward(best: Node, live: Node, row: Node, onward: Node) -> list[Node]:
        tag = Node("argmax", [apply("add", best, build.take(onward, row))], "int64", [batch])
        return [apply("where", live, tag, row), apply("where", live, tag, 0)]

    best = _scanned(forward, [emissions], build.broadcast(start, (batch, n_tags)), moves, False)
    # Row j scores going on to tag j, and one more row scores ending.
    onward = build.concatenate([build.turned(moves), build.with_rank(end, 2)], 0)
    ending = build.broadcast(build.size_value(n_tags), (batch,))
    return _scanned(backward, [best, live], ending, onward, True)


def _scanned(
    function: Callable[..., list[Node]], sequences: list[Node], state: Node, fixed: Node, back: bool
) -> Node:
    """What a step gives beside its one state, at every position."""
    args, n_steps = [*sequences, state, fixed], sequences[0].shape[0]
    parameters = tuple(
        Node("parameter", [], x.dtype, x.shape[i < len(sequences) :], key=i)
        for i, x in enumerate(args)
    )
    step = Step(parameters, tuple(function(*parameters)), len(sequences), 1)
    several = Node("scan", args, OPAQUE, (), step=step, n_steps=n_steps, reverse=back, mask=None)
    return build.result(several, 1, step.results[1].dtype, (n_steps, *step.results[1].shape))
