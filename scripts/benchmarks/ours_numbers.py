"""Our regression and forecasting, with their default networks."""

from typing import Any

from harness import BATCH_SIZE, EPOCHS
from series_inputs import HORIZON, WINDOW, hours_of, loads_to_temperature

import bilstm_theano as bt


def epoch(work: str, data: str, precision: str) -> float:
    """The fastest whole epoch, batching and weight averaging included."""
    given: dict[str, Any]
    if work == "regress":
        x, y = loads_to_temperature(data)
        given = {"train": (x, y), "dev": (x[:BATCH_SIZE], y[:BATCH_SIZE])}
    else:
        hours = hours_of(data)
        given = {"train": hours, "dev": hours[:900], "horizon": HORIZON, "window": WINDOW}
    model = bt.train(
        task=work, batch_size=BATCH_SIZE, epochs=EPOCHS, precision=precision, quiet=True, **given
    )
    return float(min(line["train_seconds"] for line in model.history))
