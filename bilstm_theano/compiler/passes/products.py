"""Joining products: a sum of products and a bias is accumulated in one array, by one kernel.

A sum inside a recurrence is cut in two. `x·W + b` covers all rows before the loop, and each step
only adds its `h·U`. A matrix that many rows meet is packed for the tile once.
"""

from collections.abc import Sequence
from functools import partial, reduce

from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.graph import Node, Program
from bilstm_theano.compiler.ir.recurrences import recurrences

_add = partial(build.apply, "add")


def join_products(program: Program) -> Program:
    readers = program.readers()
    loop_of = {node: loop for loop in recurrences(program) for node in loop.nodes}
    weights: set[Node] = set()  # what depends on no argument
    for node in readers:
        if weights.issuperset(node.args) and node.attrs.get("kind") != "argument":
            weights.add(node)

    def terms(node: Node, root: Node) -> list[tuple[Node, bool]]:
        """Each with whether it is a product that nothing else reads."""
        is_own = node is root or (len(readers[node]) == 1 and node.shape == root.shape)
        if is_own and node.op == "add":
            return [term for each in node.args for term in terms(each, root)]
        return [(node, is_own and node.op == "matmul")]

    def summed(products: Sequence[Node], others: Sequence[Node]) -> list[Node]:
        if not products:
            return list(others)
        shape, factors = products[0].shape, []
        addends = [each for each in others if each.shape[-1] == shape[-1] and each.op != "pick"]
        for each in products:
            a, b = each.args
            is_reused = b.ndim == 2 and (each in loop_of or b in weights)
            factors += [a, Node("pack", [b], b.dtype, b.shape) if is_reused else b]
        addend = reduce(_add, addends or [build.full((1,) * len(shape), 0, "float32")])
        total = Node("products", [addend, *factors], "float32", shape)
        return [total, *(each for each in others if each not in addends)]

    def rule(node: Node) -> Node:
        if node.dtype != "float32" or node.op not in ("add", "matmul") or node not in readers:
            return node
        found, loop = terms(node, node), loop_of.get(node)
        if not any(is_product for _, is_product in found):
            return node

        def chosen(products: bool, inside: bool) -> list[Node]:
            own = [term for term, is_product in found if is_product == products]
            return [term for term in own if bool(loop and loop_of.get(term) is loop) == inside]

        before = summed(chosen(True, False), chosen(False, False))
        if before:  # what is left is added by the loop that reads the sum
            return reduce(_add, summed(chosen(True, True), before) + chosen(False, True))
        return reduce(_add, summed(chosen(True, True), chosen(False, True)))

    return program.substituted(rule)
