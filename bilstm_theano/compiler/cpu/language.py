"""Kernels are written in a small part of Python, which this turns into LLVM.

Expressions are evaluated by Python itself, on the objects of `values.py`, so any plain function
can be called and is inlined. Only statements are translated: assignment, `if`, `while`, `return`
and `for` over a `range`. An `if` on a Python value, or a `for` over anything else, is unrolled.
"""

import ast
import inspect
import textwrap
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import Annotated, Any, NamedTuple, TypeAlias, get_args

from bilstm_theano.compiler.cpu import values
from bilstm_theano.compiler.cpu.values import Pointer, Value, as_value, code, pointer

# The types of parameters. An unannotated one is an int64 too.
Int: TypeAlias = Any
Floats: TypeAlias = Annotated[Any, "float32"]
Ints: TypeAlias = Annotated[Any, "int64"]
Bytes: TypeAlias = Annotated[Any, "uint8"]


class _Range(NamedTuple):
    start: Any
    stop: Any
    step: Any


def _range(first: Any, stop: Any = None, step: Any = 1) -> _Range:
    return _Range(0, first, 1) if stop is None else _Range(first, stop, step)


_BUILT_IN = {"range": _range, "min": values.smallest, "max": values.largest}


def unrolled(*bounds: int) -> range:
    return range(*bounds)


def share(total: Any, part: Any, parts: Any) -> Any:
    """This part's run of `range(total)`."""
    return _Range(total * part // parts, total * (part + 1) // parts, 1)


def ceiling(a: Any, b: Any) -> Any:
    return (a + b - 1) // b


class Kernel:
    """A function of int64s and pointers, which returns an int64.

    A task is called as `(part, parts, table)`, and reads its other parameters from that table. A
    last parameter named `rest` points at what follows them.
    """

    def __init__(self, source: Any, namespace: dict[str, Any], symbol: str, is_task: bool):
        self.source, self.namespace, self.symbol, self.is_task = source, namespace, symbol, is_task

    @cached_property
    def definition(self) -> ast.FunctionDef:
        return _parsed(self.source)

    @property
    def address(self) -> Value:
        code.declared[self.symbol] = f"declare i64 @{self.symbol}(i64, i64, i64)"
        return Value("int64", 1, f"ptrtoint (ptr @{self.symbol} to i64)")

    def __call__(self, *args: Any) -> Any:
        if self.is_task:
            table = values.stack("int64", len(args) - 2)
            for i, each in enumerate(args[2:]):
                table[i] = each
            args = (*args[:2], table)
        words = [a.address if isinstance(a, Pointer) else as_value(a).astype("int64") for a in args]
        return Value("int64", 1, code.call(self.symbol, "i64", *words))

    def emit(self) -> str:
        code.lines, code.stack, code.n_names = [], [], 0
        parameters = self.definition.args.args
        words = [Value("int64", 1, f"%a{i}") for i in range(3 if self.is_task else len(parameters))]
        scope, table = _Scope(self.namespace), pointer("int64", words[-1])
        for i, each in enumerate(parameters):
            word: Any = words[i] if i < 2 or not self.is_task else table + (i - 2)
            word = word[0] if isinstance(word, Pointer) and each.arg != "rest" else word
            kind = each.annotation and scope.evaluate(each.annotation)
            dtype = kind if isinstance(kind, str) else (get_args(kind) or [None])[-1]
            scope.assign(each.arg, pointer(dtype, word) if dtype else word)
        scope.run(self.definition.body)
        head = f"define i64 @{self.symbol}({', '.join(map(str, words))}) #0 {{"
        return "\n".join([head, *code.stack, *code.lines, "ret i64 0", "}"])


LIBRARY: list[Kernel] = []


def native(function: Callable[..., Any], is_task: bool = False) -> Any:
    """Compiled once, and called by other kernels."""
    LIBRARY.append(Kernel(function, function.__globals__, f"bilstm_{function.__name__}", is_task))
    return LIBRARY[-1]


def task(function: Callable[..., Any]) -> Any:
    return native(function, is_task=True)


def inline(function: Callable[..., Any]) -> Any:
    """Statements that are emitted where they are called. Python arguments stay Python values."""
    parsed = cache(lambda: _parsed(function))

    def expand(*args: Any) -> Any:
        scope, body = _Scope(function.__globals__), parsed().body
        scope.variables.update(zip((a.arg for a in parsed().args.args), args, strict=True))
        if isinstance(body[-1], ast.Return) and body[-1].value:
            scope.run(body[:-1])
            return scope.evaluate(body[-1].value)
        return scope.run(body)

    return expand


def module(kernels: Sequence[Kernel]) -> str:
    code.declared = {}
    definitions = [each.emit() for each in kernels]
    own = {each.symbol for each in kernels}
    declarations = [text for symbol, text in code.declared.items() if symbol not in own]
    attributes = 'attributes #0 = { noinline nounwind "min-legal-vector-width"="512" }'
    return "\n".join([*declarations, *definitions, attributes])


def _parsed(source: Any) -> Any:
    text = source if isinstance(source, str) else textwrap.dedent(inspect.getsource(source))
    return ast.parse(text).body[0]


class _Variable(NamedTuple):
    like: Any
    cell: str

    def read(self) -> Any:
        text = code.value(f"load {self.like.kind}, ptr {self.cell}")
        if isinstance(self.like, Pointer):
            return Pointer(self.like.dtype, text)
        return Value(self.like.dtype, self.like.lanes, text)


class _Scope:
    def __init__(self, namespace: dict[str, Any]):
        self.namespace = namespace
        self.variables: dict[str, Any] = {}

    def evaluate(self, expression: ast.expr) -> Any:
        names = {each.id for each in ast.walk(expression) if isinstance(each, ast.Name)}
        visible = {}
        for name in sorted(names):
            for source in (self.variables, _BUILT_IN, self.namespace):
                if name in source:
                    found = source[name]
                    visible[name] = found.read() if isinstance(found, _Variable) else found
                    break
        return eval(compile(ast.Expression(expression), "<kernel>", "eval"), visible)

    def assign(self, name: str, value: Any) -> None:
        old = self.variables.get(name)
        if isinstance(old, _Variable) and isinstance(old.like, Value):
            value = values.alike(old.like, value)[1]
        value = as_value(value)
        if not isinstance(value, Value | Pointer):
            self.variables[name] = value
            return
        if not isinstance(old, _Variable):
            assert name not in self.variables, f"{name} is fixed"
            old = self.variables[name] = _Variable(value, code.room(value.kind))
        assert old.like.kind == value.kind, f"{name} changes its type"
        code.do(f"store {value}, ptr {old.cell}")

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.Assign(targets=[target], value=value):
                    self._store(target, self.evaluate(value))
                case ast.AugAssign(target=target, op=op, value=value):
                    old = ast.parse(ast.unparse(target), mode="eval").body
                    new = ast.copy_location(ast.BinOp(old, op, value), statement)
                    self._store(target, self.evaluate(new))
                case ast.Expr(value=value):
                    self.evaluate(value)
                case ast.Return(value=value):
                    result = as_value(self.evaluate(value) if value else 0).astype("int64")
                    code.lines += [f"ret {result}", f"{code.name()[1:]}:"]
                case ast.If():
                    self._choose(statement)
                case ast.While(test=test, body=body):
                    self._repeat(partial(self._truth, test), partial(self.run, body))
                case ast.For():
                    self._loop(statement)
                case _:
                    raise SyntaxError(f"a kernel cannot hold: {ast.unparse(statement)}")

    def _store(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(id=name):
                self.assign(name, value)
            case ast.Tuple(elts=targets):
                for each, part in zip(targets, value, strict=True):
                    self._store(each, part)
            case ast.Subscript(value=base, slice=index):
                self.evaluate(base)[self.evaluate(index)] = value

    def _truth(self, test: ast.expr) -> Any:
        value = self.evaluate(test)
        return value.astype("bool") if isinstance(value, Value) else bool(value)

    def _choose(self, statement: ast.If) -> None:
        condition = self._truth(statement.test)
        if isinstance(condition, bool):
            self.run(statement.body if condition else statement.orelse)
            return
        yes, no, done = code.name(), code.name(), code.name()
        code.branch(condition, yes, no)
        self.run(statement.body)
        code.enter(no, after=done)
        self.run(statement.orelse)
        code.enter(done)

    def _repeat(self, test: Callable[[], Any], body: Callable[[], None]) -> None:
        head, inside, done = code.name(), code.name(), code.name()
        code.enter(head)
        code.branch(as_value(test()).astype("bool"), inside, done)
        body()
        code.enter(done, after=head)

    def _loop(self, statement: ast.For) -> None:
        items, name = self.evaluate(statement.iter), ast.unparse(statement.target)
        if isinstance(items, _Range):

            def body() -> None:
                self.run(statement.body)
                self.assign(name, self.variables[name].read() + items.step)

            self.assign(name, items.start)
            self._repeat(lambda: self.variables[name].read() < items.stop, body)
        else:
            for self.variables[name] in items:
                self.run(statement.body)
        self.variables.pop(name, None)
