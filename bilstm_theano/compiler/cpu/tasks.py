"""The loop IR: calls of kernels on views, which is all that is left of a program."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from bilstm_theano.compiler.cpu.language import Kernel
from bilstm_theano.compiler.cpu.views import Buffer, View
from bilstm_theano.compiler.ir.graph import Node, Program
from bilstm_theano.compiler.ir.sizes import Size, symbols

ALONE = 2**30  # a team so large that its task is never cut
MOVING = 16  # multiply-adds that take as long as reading or writing one number


@dataclass(eq=False)
class Task:
    """A kernel's arguments follow its `part` and `parts`. A view stands for its address."""

    kernel: Kernel
    args: Sequence[Size | View]
    writes: Sequence[View]
    cost: Size  # in multiply-adds
    team: int = 0  # see `library/pool.py`
    flushes: bool = False  # whether it may take denormal numbers for 0
    body: Sequence["Task"] = ()  # what a recurrence's kernel calls
    reads: Sequence[View] = ()  # besides its arguments

    def __post_init__(self) -> None:
        views = [each for each in self.args if isinstance(each, View)]
        self.reads = [*self.reads, *(v for v in views if not any(v is w for w in self.writes))]

    @property
    def words(self) -> list[Size]:
        return [each.address if isinstance(each, View) else each for each in self.args]

    @property
    def symbols(self) -> frozenset[str]:
        return symbols([*self.words, *(view.buffer.n_bytes for view in self.writes)])


@dataclass(eq=False)
class Pause:
    """A node that the calling thread sees to between two waves: a check, a measure, or whatever
    needs Python. An argument without a view is an object that Python holds."""

    node: Node
    views: Sequence[View | None]
    writes: Sequence[View] = ()
    defines: Sequence[str] = ()
    after: Sequence["Pause"] = ()

    @property
    def reads(self) -> list[View]:
        return [view for view in self.views if view]

    @property
    def symbols(self) -> frozenset[str]:
        own = [(view.address, view.shape, view.strides) for view in self.reads]
        return (symbols(own) | self.node.symbols) - set(self.defines)


Work: TypeAlias = Task | Pause


@dataclass
class Plan:
    program: Program
    work: list[Work] = field(default_factory=list)
    given: dict[Node, Buffer] = field(default_factory=dict)  # the inputs and constants
    # Per output: a buffer that the caller makes, a node whose value Python holds, or None if it
    # overwrites the input that it updates.
    outputs: list[Buffer | Node | None] = field(default_factory=list)
    commits: list[Task] = field(default_factory=list)  # run last, when nothing can fail any more
    aliases: dict[Buffer, Buffer] = field(default_factory=dict)
