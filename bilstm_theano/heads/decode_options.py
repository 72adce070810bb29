"""What a user may choose about a prediction."""

from collections.abc import Collection
from dataclasses import dataclass, fields

from bilstm_theano.data.limits import MAX_OUTPUT_LENGTH
from bilstm_theano.errors import UserError
from bilstm_theano.options import flag, option

_BEAM, _DECODER = 5, "generate, seq2seq and language"


@dataclass(frozen=True)
class DecodeOptions:
    """How an answer is chosen: the keywords of `predict`."""

    top: int | None = option(
        None,
        "give the N best labels or outputs",
        minimum=1,
        maximum=1000,
        needs="classify, generate and seq2seq",
    )
    beam: int | None = option(
        None,
        "hypotheses kept at each step; 1 is greedy (default: 5)",
        minimum=1,
        maximum=1000,
        needs=_DECODER,
    )
    temperature: float | None = option(
        None,
        "sample instead of searching: below 1 is safer, above 1 bolder",
        minimum=0.001,
        needs=_DECODER,
    )
    seed: int = option(0, "seed for sampling", minimum=0)
    max_length: int | None = option(
        None,
        "most symbols in an output (default: from the data)",
        minimum=1,
        maximum=MAX_OUTPUT_LENGTH,
        needs=_DECODER,
    )

    def __post_init__(self) -> None:
        if self.temperature is not None and self.beam not in (None, 1):
            raise UserError("--temperature samples and --beam searches: give one of them")
        if self.temperature is not None and self.top:
            raise UserError("--temperature samples and --top searches: give one of them")
        if self.beam and self.top and self.top > self.beam:
            raise UserError(f"--top {self.top} needs a --beam of at least {self.top}")

    @property
    def width(self) -> int:
        """The hypotheses kept for each input."""
        return self.beam or (max(_BEAM, self.top or 0) if self.temperature is None else 1)

    def check_usable(self, usable: Collection[str], task: str) -> None:
        for each in fields(self) if self is not USUAL else ():
            need = each.metadata["needs"]
            if need and each.name not in usable and getattr(self, each.name) != each.default:
                raise UserError(f"{flag(each.name)} is for {need}, not {task}")


USUAL = DecodeOptions()
