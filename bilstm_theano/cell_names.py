"""What `--cell` takes. Reading this table loads no Aesara and runs no user's code."""

from bilstm_theano.errors import UserError

BUILT_IN = ("lstm", "gru", "rnn")  # each is the `CELL` of its module in recurrent/
CHOICES = f"{', '.join(BUILT_IN)}, or your own as FILE.py:NAME"


def names_a_file(cell: str) -> bool:
    """Whether this is like `cells.py:mingru`. If it is not built in either, it is refused."""
    if cell.rpartition(":")[0].endswith(".py"):
        return True
    if cell not in BUILT_IN:
        raise UserError(f"--cell cannot be {cell!r}: choose from {CHOICES}")
    return False
