"""What a model records about the pretrained one that it reads."""

from dataclasses import dataclass

from bilstm_theano.errors import UserError

_MOST_NUMBERS, _MOST_COLUMNS = 500_000_000, 16_384


@dataclass(frozen=True)
class Source:
    name: str  # on the hub, or a folder's full path
    revision: str  # the hub's commit, or a hash of the folder's files
    size: int  # of a token's vector
    layers: tuple[int, ...] = ()  # of an encoder: those whose outputs are averaged
    rows: int = 0  # of a subword table
    tokenizer: str = ""  # of a subword table: its tokenizer.json

    def __post_init__(self) -> None:
        if not 0 < self.size <= _MOST_COLUMNS or not 0 <= self.rows * self.size <= _MOST_NUMBERS:
            raise UserError(f"a size of {self.name} is out of range")
        if not (self.revision.isascii() and self.revision.isalnum()):
            raise UserError(f"the revision of {self.name} is not a hash")
