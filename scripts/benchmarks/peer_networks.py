"""Our networks in PyTorch, less the peephole. Its LSTM reads the padding, which is its fast way."""

from typing import Any

import torch
from harness import DROPOUT, EMBEDDING, HIDDEN
from torch import nn
from torch.nn.functional import cross_entropy

Batch = dict[str, Any]  # tensors, (T, B) unless said otherwise; 0 is padding
Module: Any = nn.Module


class Tagger(Module):
    def __init__(self, n_words: int, n_tags: int, n_characters: int):
        super().__init__()
        self.words, self.drop = nn.Embedding(n_words, EMBEDDING, sparse=True), nn.Dropout(DROPOUT)
        self.has_crf = n_characters > 0
        if self.has_crf:
            self.characters = nn.Embedding(n_characters, 32)
            self.spelling = nn.LSTM(32, 32, bidirectional=True)
            self.transitions = nn.Parameter(torch.zeros(n_tags, n_tags))
        self.lstm = nn.LSTM(EMBEDDING + 64 * self.has_crf, HIDDEN, bidirectional=True)
        self.dense = nn.Linear(2 * HIDDEN, n_tags)

    def logits(self, batch: Batch) -> Any:
        x = self.words(batch["inputs"])
        if self.has_crf:  # once for each distinct word of the batch
            final = self.spelling(self.characters(batch["characters"]))[1][0]
            spelled = nn.functional.embedding(batch["spellings"], torch.cat(list(final), 1))
            x = torch.cat([x, spelled], 2)
        return self.dense(self.drop(self.lstm(self.drop(x))[0]))

    def forward(self, batch: Batch) -> Any:
        logits, tags = self.logits(batch), batch["targets"]
        if not self.has_crf:
            return cross_entropy(logits.flatten(0, 1), tags.flatten(), ignore_index=0)
        mask, odds = tags > 0, self.transitions.exp()
        alpha, *emissions = logits.unbind()
        for emission, real in zip(emissions, mask[1:, :, None].unbind(), strict=True):
            peak = alpha.detach().amax(1, keepdim=True)
            alpha = torch.where(real, ((alpha - peak).exp() @ odds).log() + peak + emission, alpha)
        gold = (logits.gather(2, tags[..., None])[..., 0] * mask).sum()
        gold += (self.transitions[tags[:-1], tags[1:]] * mask[1:]).sum()
        return (alpha.logsumexp(1).sum() - gold) / len(alpha)


class Classifier(Tagger):
    def forward(self, batch: Batch) -> Any:
        states = self.lstm(self.drop(self.words(batch["inputs"])))[0]
        pooled = states.masked_fill(batch["inputs"][..., None] == 0, -1e30).max(0).values
        return cross_entropy(self.dense(self.drop(pooled)), batch["targets"][0])


class Seq2Seq(Module):
    """Symbol 1 both starts and ends an output."""

    def __init__(self, n_inputs: int, n_outputs: int):
        super().__init__()
        wide = 2 * HIDDEN
        self.inputs, self.outputs = (
            nn.Embedding(n_inputs, EMBEDDING),
            nn.Embedding(n_outputs, EMBEDDING),
        )
        self.encoder = nn.LSTM(EMBEDDING, HIDDEN, 2, dropout=DROPOUT, bidirectional=True)
        self.lower, self.upper = nn.LSTM(EMBEDDING, wide), nn.LSTM(2 * wide, wide)
        self.keys, self.blend = nn.Linear(wide, wide), nn.Linear(2 * wide, wide)
        self.dense, self.drop = nn.Linear(wide, n_outputs), nn.Dropout(DROPOUT)

    def encode(self, inputs: Any) -> tuple[list[Any], list[Any]]:
        """The memory, each part (B, ...), and the four states, each (1, B, n)."""
        values, finals = self.encoder(self.drop(self.inputs(inputs)))
        values = values.transpose(0, 1)
        states = [torch.cat([s[d], s[d + 1]], 1)[None] for d in (0, 2) for s in finals]
        return [self.keys(values), values, (inputs.T == 0)[:, None] * -1e30], states

    def decode(self, previous: Any, memory: list[Any], states: list[Any]) -> tuple[Any, list[Any]]:
        keys, values, penalty = memory
        queries, lower = self.lower(self.drop(self.outputs(previous)), tuple(states[:2]))
        by_input = queries.transpose(0, 1).reshape(len(keys), -1, keys.shape[2])
        shares = torch.baddbmm(penalty, by_input, keys.mT, alpha=keys.shape[2] ** -0.5).softmax(2)
        context = (shares @ values).reshape(queries.shape[1], len(queries), -1).transpose(0, 1)
        h, upper = self.upper(self.drop(torch.cat([queries, context], 2)), tuple(states[2:]))
        return self.dense(self.blend(self.drop(torch.cat([h, context], 2))).tanh()), [
            *lower,
            *upper,
        ]

    def forward(self, batch: Batch) -> Any:
        targets = batch["targets"]
        previous = torch.cat([torch.ones_like(targets[:1]), targets[:-1]])
        logits, _ = self.decode(previous, *self.encode(batch["inputs"]))
        return cross_entropy(
            logits.flatten(0, 1), targets.flatten(), ignore_index=0, label_smoothing=0.1
        )

    def search(self, inputs: Any, beam: int) -> list[list[int]]:
        """An input leaves the batch once its best hypothesis has ended."""
        memory, states = self.encode(inputs)
        live = torch.arange(inputs.shape[1])
        found: dict[int, list[int]] = {}
        scores, paths = torch.zeros(len(live), 1), torch.ones(len(live), 1, dtype=torch.long)
        while len(live):
            logits, states = self.decode(paths[None, :, -1], memory, states)
            totals = scores[..., None] + logits.log_softmax(2).view(*scores.shape, -1)
            first_rows = torch.arange(len(live))[:, None] * scores.shape[1]
            scores, chosen = totals.flatten(1).topk(beam)
            parents, symbols = chosen // logits.shape[2] + first_rows, chosen % logits.shape[2]
            done = (symbols[:, 0] == 1) | (paths.shape[1] > 3 * len(inputs))
            found.update(
                zip(live[done].tolist(), paths[parents[done, 0], 1:].tolist(), strict=True)
            )
            scores = scores.masked_fill(symbols == 1, -1e30)[~done]
            if done.any():
                live, memory = live[~done], [part[~done] for part in memory]
            kept = parents[~done].flatten()
            states = [state[:, kept] for state in states]
            paths = torch.cat([paths[kept], symbols[~done].view(-1, 1)], 1)
        return [found[row] for row in sorted(found)]
