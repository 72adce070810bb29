"""The same two networks in tuned PyTorch, less the peephole and any care for missing numbers."""

import time
from typing import Any

import numpy as np
import torch
from harness import BATCH_SIZE, EPOCHS
from series_inputs import HORIZON, WINDOW, hours_of, loads_to_temperature
from torch import nn
from torch.nn.functional import mse_loss, smooth_l1_loss

HIDDEN, EMBEDDING, SEGMENT, DROPOUT = 64, 32, 24, 0.3
Module: Any = nn.Module


class Regressor(Module):
    def __init__(self, data: str):
        super().__init__()
        x, y = loads_to_temperature(data)
        features = np.concatenate([x, np.diff(x, axis=1, prepend=x[:, :1])], axis=2)
        self.x, self.y = _standardized(features, (0, 1)), _standardized(y, 0)
        self.lstm = nn.LSTM(features.shape[2], HIDDEN, bidirectional=True)
        self.keys, self.query = nn.Linear(2 * HIDDEN, 2 * HIDDEN), nn.Linear(2 * HIDDEN, 1, False)
        self.dense, self.count = nn.Linear(2 * HIDDEN, 1), len(x)

    def forward(self, rows: Any) -> Any:
        states = self.lstm(self.x[rows].transpose(0, 1))[0]
        shares = self.query(self.keys(states).tanh()).softmax(0)
        return mse_loss(self.dense((states * shares).sum(0))[:, 0], self.y[rows])


class Forecaster(Module):
    def __init__(self, data: str):
        super().__init__()
        # As ours does, it also learns from moments with only a quarter of a window before them.
        columns = nn.functional.pad(_standardized(hours_of(data), 0).T, (WINDOW - WINDOW // 4, 0))
        self.windows = columns.contiguous().unfold(1, WINDOW + HORIZON, 1)
        self.segment, self.drop = nn.Linear(SEGMENT, EMBEDDING), nn.Dropout(DROPOUT)
        self.lstm, self.count = nn.LSTM(EMBEDDING, HIDDEN), self.windows.shape[1]
        self.dense, self.linear = nn.Linear(HIDDEN, HORIZON), nn.Linear(WINDOW, HORIZON, False)

    def forward(self, rows: Any) -> Any:
        past, future = self.windows[:, rows].flatten(0, 1).split([WINDOW, HORIZON], 1)
        level = past[:, -1:]
        past = past - level
        segments = self.segment(past.view(len(past), -1, SEGMENT)).transpose(0, 1)
        last = self.lstm(self.drop(segments))[1][0][0]
        shape = self.dense(self.drop(last)) + 0.02 * self.linear(past)
        return smooth_l1_loss(level + shape, future, beta=0.3)


def _standardized(values: np.ndarray, axis: Any) -> Any:
    return torch.tensor((values - values.mean(axis)) / values.std(axis), dtype=torch.float32)


def epoch(work: str, data: str) -> float:
    """The fastest epoch."""
    model = (Regressor if work == "regress" else Forecaster)(data)
    params, epochs = list(model.parameters()), []
    optimizer = torch.optim.Adam(params, 0.002, fused=True)
    for _ in range(EPOCHS):
        started = time.perf_counter()
        for rows in torch.randperm(model.count).split(BATCH_SIZE):
            model.zero_grad()
            model(rows).backward()
            torch.nn.utils.clip_grad_norm_(params, 5.0, foreach=True)
            optimizer.step()
        epochs.append(time.perf_counter() - started)
    return min(epochs)
