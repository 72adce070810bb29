"""The one error that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager

from bilstm_theano.terminal import note


class UserError(ValueError):
    """A fault in the input, whose message names the cause. Commands print it with no traceback."""


class MissingExtra(UserError):
    """Its message gives the pip command."""


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of a library that only some users install."""
    try:
        yield
    except ImportError as error:
        command = f'pip install "bilstm-theano[{extra}]"'
        raise MissingExtra(f"{purpose} needs: {command} ({error})") from None


@contextmanager
def if_installed() -> Iterator[None]:
    """Around work that the user can do without, such as a run's pictures."""
    try:
        yield
    except MissingExtra as error:
        note(str(error))
