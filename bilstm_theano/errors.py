"""The one error that users are meant to see."""


class UserError(ValueError):
    """A fault in the input, whose message names the cause. Commands print it with no traceback."""
