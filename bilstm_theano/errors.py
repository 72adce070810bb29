"""The errors that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """A fault in the input, whose message names the cause. Commands print it with no traceback."""


class Unavailable(UserError):
    """No input is at fault: a library, a download or a folder is missing."""


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of a library that only some users install."""
    try:
        yield
    except ImportError as error:
        command = f'pip install "bilstm-theano[{extra}]"'
        raise Unavailable(f"{purpose} needs: {command} ({error})") from None
