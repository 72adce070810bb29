"""Sizes past which input is refused at once, rather than run out of memory later."""

from bilstm_theano.errors import UserError

MAX_LINE_LENGTH = 1_000_000  # characters
MAX_SEQUENCE_LENGTH = 50_000  # tokens or frames of one input
MAX_HORIZON = 10_000  # steps of a forecast
MAX_OUTPUT_LENGTH = 5_000  # symbols of an output, and of a seq2seq input: attention joins the two
MAX_TAGS = 2_000
MAX_LABELS = 20_000


def check_length(length: int, limit: int = MAX_SEQUENCE_LENGTH, what: str = "input") -> None:
    if length > limit:
        raise UserError(
            f"the {what} has {length:,} symbols and the limit is {limit:,}; cut it into sentences"
        )


def check_frames(length: int) -> None:
    if length > MAX_SEQUENCE_LENGTH:
        raise UserError(
            f"the input has {length:,} frames and the limit is {MAX_SEQUENCE_LENGTH:,}; training "
            "with --window cuts recordings into shorter ones"
        )
