"""Logarithms that would overflow as they are written, and the gradients of those logarithms.

    log(softmax(z))    log(sigmoid(z))    log(1 - sigmoid(z))    log(sum(exp(z)))    log(1 + exp(z))

`grad` may have come first. It turns `log(p)` into `g / p`, and later multiplies by a factor that is
as small or as large as `p`. So one rule takes the logarithm without forming `p`,
and another cancels `p` against that factor.
"""

from collections.abc import Sequence
from functools import cache, reduce
from operator import add, mul, sub
from typing import Any, NamedTuple

from aesara import scalar, tensor
from aesara.gradient import DisconnectedGrad, disconnected_grad
from aesara.graph import Apply, Constant, Op, Variable
from aesara.scan.op import Scan
from aesara.tensor import subtensor
from aesara.tensor.elemwise import DimShuffle, Elemwise
from aesara.tensor.math import MaxAndArgmax, Sum
from aesara.tensor.shape import Reshape, Shape, SpecifyShape, Unbroadcast
from aesara.tensor.special import Softmax, SoftmaxGrad, log_softmax

from bilstm_theano.compiler.frontend.rebuild import Rebuilt, rebuild, with_step

_GATHERS = {  # by the Op that is their gradient
    subtensor.IncSubtensor: subtensor.Subtensor,
    subtensor.AdvancedIncSubtensor1: subtensor.AdvancedSubtensor1,
    subtensor.AdvancedIncSubtensor: subtensor.AdvancedSubtensor,
}
_VIEWS = (DimShuffle, Reshape, SpecifyShape, Unbroadcast, *_GATHERS.values())


class _Source(NamedTuple):
    """What an extreme value is made from. Values with one source can cancel."""

    function: str
    z: Variable


Fraction = tuple[Variable, Variable | None]  # no denominator: a term with nothing to cancel


def stabilise(outputs: Sequence[Variable]) -> list[Variable]:
    """The same values without the overflow, also inside the steps of scans."""
    return rebuild(outputs, _stable).of(outputs)


def _stable(old: Apply, new: Rebuilt) -> Sequence[Variable]:
    node = new.node(old)
    if isinstance(op := node.op, Scan):
        step = stabilise(op.inner_outputs)
        if step != op.inner_outputs:
            return with_step(op, op.inner_inputs, step).make_node(*node.inputs).outputs
    output = node.outputs[0]
    for rule in (_logarithm, _complement, _cancelled):
        if (result := rule(output)) is not None:
            return [output.type.filter_variable(result.astype(output.dtype))]
    return node.outputs


def _logarithm(variable: Variable) -> Variable | None:
    match _parts(variable):
        case scalar.Log(), p if _source(p):
            return reduce(add, _log_terms(p))
        case scalar.Log1p(), x if _operands(x, scalar.Exp):
            return reduce(add, _log_terms(1 + x))
        case scalar.Log1p(), x if (p := _operands(x, scalar.Neg)) and _is_sigmoid(p[0]):
            return reduce(add, _log_terms(_one_minus(p[0])))
    return None


def _complement(variable: Variable) -> Variable | None:
    """`1 - sigmoid(z)[i]` as `(1 - sigmoid(z))[i]`, the one spelling that the other rules know."""
    match _parts(variable):
        case scalar.Sub(), one, p if _is_one(one) and _is_sigmoid(p):
            return _one_minus(p) if isinstance(p.owner.op, _VIEWS) else None
        case scalar.Add(), one, x if _is_one(one) and (negated := _operands(x, scalar.Neg)):
            return _one_minus(negated[0]) if _is_sigmoid(negated[0]) else None
    return None


def _one_minus(p: Variable) -> Variable:
    op, (first, *others) = p.owner.op, p.owner.inputs
    return op(_one_minus(first), *others) if isinstance(op, _VIEWS) else 1 - p


def _is_sigmoid(p: Variable) -> bool:
    return (source := _source(p)) is not None and source.function == "sigmoid"


def _source(p: Variable) -> _Source | None:
    while p.owner and isinstance(p.owner.op, _VIEWS):
        p = p.owner.inputs[0]
    if not getattr(p, "dtype", "").startswith("float"):
        return None
    match _parts(p):
        case Softmax(axis=axis), z if _is_float(z):
            return _Source(f"softmax over {axis}", z)
        case scalar.Sigmoid(), z if _is_float(z):
            return _Source("sigmoid", z)
        case scalar.Sub(), one, s if _is_one(one) and (z := _operands(s, scalar.Sigmoid)):
            return _Source("1 - sigmoid", z[0])
        case scalar.Add(), one, e if _is_one(one) and (z := _operands(e, scalar.Exp)):
            return _Source("exp", z[0])
        case scalar.Add(), e, one if _is_one(one) and (z := _operands(e, scalar.Exp)):
            return _Source("exp", z[0])
        case Sum(axis=axis), e if (z := _operands(e, scalar.Exp)) and not _is_shifted(z[0], axis):
            return _Source("exp", z[0])
    return None


def _log_terms(p: Variable) -> list[Variable]:
    """Terms that add up to log(p), the largest first, for a `p` that has a source."""
    op, (first, *others) = p.owner.op, p.owner.inputs
    if isinstance(op, _VIEWS):
        return [op(term, *others) for term in _log_terms(first)]
    source = _source(p)
    assert source is not None
    z = source.z.astype(p.dtype)
    if isinstance(op, Softmax):
        return [log_softmax(z, axis=op.axis)]
    if isinstance(op, Sum):
        largest = disconnected_grad(z.max(op.axis))
        largest = tensor.switch(tensor.eq(largest - largest, 0), largest, 0)  # if it is finite
        shifted = z - tensor.math.makeKeepDims(z, largest, op.axis)
        return [largest, tensor.log(tensor.exp(shifted).sum(op.axis))]
    if source.function == "exp":
        return [tensor.softplus(z)]
    return [-tensor.softplus(-z if source.function == "sigmoid" else z)]


def _is_shifted(z: Variable, axis: Sequence[int] | None) -> bool:
    """Whether its largest value along the axis has been subtracted already."""
    if not (operands := _operands(z, scalar.Sub)):
        return False
    values, shift = operands
    while True:
        match _parts(shift):
            case (DimShuffle() | DisconnectedGrad(), inner) | (scalar.Switch(), _, inner, _):
                shift = inner
            case MaxAndArgmax(axis=own), inner:
                return inner is values and set(own) == set(axis or range(z.ndim))
            case _:
                return False


def _cancelled(variable: Variable) -> Variable | None:
    """The gradient through a softmax, a sigmoid or an `exp`, each as Aesara writes it."""
    match _parts(variable):
        case SoftmaxGrad(axis=axis), g, p if source := _source(p):
            weighted = _product(g, {source: p})
            return None if weighted is None else weighted - p * weighted.sum(axis, keepdims=True)
        case scalar.Mul(), g, e if z := _operands(e, scalar.Exp):
            return _product(g, {_Source("exp", z[0]): e})
        case scalar.Mul(), left, q if (factors := _operands(left, scalar.Mul)) and len(
            factors
        ) == 2:
            (g, p), of_q = factors, _source(q)
            if of_q and of_q.function == "1 - sigmoid" and _source(p) == ("sigmoid", of_q.z):
                return _product(g, {_Source("sigmoid", of_q.z): p, of_q: q})
    return None


def _product(g: Variable, factors: dict[_Source, Variable]) -> Variable | None:
    """`g` times all the factors. None if none of them cancels."""
    products, fractions = [], _fractions(g, list(factors))
    if all(denominator is None for _, denominator in fractions):
        return None
    for numerator, denominator in fractions:
        own = None if denominator is None else _source(denominator)
        terms = [_ratio(p, denominator) if of_p == own else p for of_p, p in factors.items()]
        products.append(reduce(mul, terms, numerator))
    return reduce(add, products)


def _ratio(p: Variable, q: Variable) -> Variable:
    if z := _operands(p, scalar.Exp):
        return tensor.exp(reduce(sub, _log_terms(q), z[0]))
    if not isinstance(p.owner.op, _VIEWS) and not isinstance(q.owner.op, _VIEWS):
        return tensor.ones((), p.dtype)
    log_p, log_q = (reduce(add, _log_terms(each)) for each in (p, q))
    return tensor.switch(tensor.eq(log_p, log_q), 1, tensor.exp(log_p - log_q))  # also at -inf


def _fractions(g: Variable, sources: list[_Source]) -> list[Fraction]:
    """A gradient as a sum, with the denominators that have these sources brought to the top."""

    @cache
    def split(g: Variable) -> list[Fraction]:
        terms: list[Fraction] = []
        match _parts(g):
            case scalar.TrueDivide(), numerator, denominator if _source(denominator) in sources:
                terms = [(numerator, denominator)]
            case scalar.Add(), *addends:
                terms = [term for addend in addends for term in split(addend)]
            case scalar.Neg(), x if _is_float(x):
                terms = [(-n, d) for n, d in split(x)]
            case scalar.Cast() | scalar.Identity(), x if _is_float(x) and _is_float(g):
                terms = split(x)
            case scalar.Second(), like, x:
                terms = [(tensor.fill(like, n), d) for n, d in split(x)]
            case DimShuffle() | Reshape() | SpecifyShape() as op, x, *rest if is_whole(x):
                terms = [
                    (op(n, *rest), d if d is None else _viewed(d, op, rest)) for n, d in split(x)
                ]
            case op, base, x, *index if type(op) in _GATHERS and is_gathered(x, op, index):
                terms = split(base) + [
                    (op(tensor.zeros_like(base), n, *index), d if d is None else d.owner.inputs[0])
                    for n, d in split(x)
                ]
        return terms if any(d is not None for _, d in terms) else [(g, None)]

    def is_whole(x: Variable) -> bool:
        """No part of it relies on being broadcast against another."""
        parts = [part for term in split(x) for part in term if part is not None]
        return all(part.broadcastable == x.broadcastable for part in parts)

    def is_gathered(x: Variable, op: subtensor.IncSubtensor, index: list[Variable]) -> bool:
        """Its denominators were read from the places that it is added to."""
        gathers = [d.owner for _, d in split(x) if d is not None]
        return not op.set_instead_of_inc and all(
            type(node.op) is _GATHERS[type(op)]
            and node.inputs[1:] == index
            and list(getattr(node.op, "idx_list", [])) == list(getattr(op, "idx_list", []))
            for node in gathers
        )

    return split(g)


def _viewed(variable: Variable, op: Op, rest: list[Variable]) -> Variable:
    """`op(variable, *rest)`. A gradient's view undoes the value's, and then neither is needed."""
    match op, *_parts(variable):
        case Reshape(), Reshape(), inner, _ if _parts(rest[0])[:1] == (Shape(),):
            if _have_one_shape(rest[0].owner.inputs[0], inner):
                return inner
        case DimShuffle(new_order=back), DimShuffle(new_order=there), inner:
            if [axis if axis == "x" else there[axis] for axis in back] == list(range(inner.ndim)):
                return inner
    return op(variable, *rest)


def _have_one_shape(p: Variable, q: Variable) -> bool:
    """As the same variable has, or the same view of `s` and of `1 - s`."""
    match _parts(p), _parts(q):
        case (op, a, *rest), (other, b, *same) if isinstance(op, _VIEWS) and p is not q:
            return op == other and rest == same and _have_one_shape(a, b)
        case _, (scalar.Sub(), one, s) if _is_one(one) and s is p:
            return True
    return p is q


def _parts(variable: Variable) -> tuple[Any, ...]:
    """The operation that makes a variable, and its operands."""
    if (node := variable.owner) is None:
        return ()
    return (node.op.scalar_op if isinstance(node.op, Elemwise) else node.op, *node.inputs)


def _operands(variable: Variable, operation: type) -> list[Variable]:
    """The operands, if this operation makes the variable from floats."""
    parts = _parts(variable)
    is_so = parts and isinstance(parts[0], operation) and all(map(_is_float, parts[1:]))
    return list(parts[1:]) if is_so else []


def _is_float(variable: Variable) -> bool:
    return bool(variable.dtype.startswith("float"))


def _is_one(variable: Variable) -> bool:
    while variable.owner and isinstance(variable.owner.op, DimShuffle):
        variable = variable.owner.inputs[0]
    return isinstance(variable, Constant) and variable.data.size == 1 and variable.data.item() == 1
