"""A frozen transformer, run by the library `transformers`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bilstm_theano.errors import Unavailable, UserError, needing_extra
from bilstm_theano.features.pretrained.subwords import Splitter

with needing_extra("encoder", "--encoder"):
    import torch
    import transformers

_WINDOW = 256  # pieces
_PIECES_AT_ONCE = 1024
_LOCAL = {"local_files_only": True, "trust_remote_code": False}
_BUILT_IN = {"attn_implementation": "eager"}  # or config.json could name a kernel on the hub


class _Window(NamedTuple):
    text: int
    start: int  # among the text's pieces
    kept: range  # the pieces that take their states from this window


class Transformer:
    def __init__(self, folder: Path, layers: Sequence[int]):
        """A state is the mean of these layers' outputs. Those above them are not loaded."""
        self.layers = layers
        # Over three times as fast where the processor has it, and states change by 1%.
        dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
        config = read_config(folder)
        config.num_hidden_layers = max(layers)
        with _loading(folder):
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_LOCAL)
            self.splitter = Splitter(tokenizer.backend_tokenizer.to_str())
            self.model, report = transformers.AutoModel.from_pretrained(
                folder, config=config, dtype=dtype, output_loading_info=True, **_LOCAL, **_BUILT_IN
            )
        if lacking := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise UserError(f"cannot load {folder}: its weights lack {lacking[0]}")
        if len(tokenizer) < config.vocab_size // 2:  # the library makes an empty one up
            raise UserError(f"cannot load {folder}: it lacks its tokenizer's files")
        example = self.splitter.tokenizer.encode("a")  # shows the marks that go around a text
        inside = [i for i, is_mark in enumerate(example.special_tokens_mask) if not is_mark]
        self.before, self.after = example.ids[: inside[0]], example.ids[inside[-1] + 1 :]
        positions = getattr(config, "max_position_embeddings", 512) - 2  # RoBERTa's start at 2
        self.window = min(_WINDOW, positions - len(self.before + self.after))

    def __call__(self, texts: Sequence[Sequence[str]], gap: str, threads: int) -> list[np.ndarray]:
        """A float16 (T, n) for each list of tokens."""
        torch.set_num_threads(threads)
        pieces = [self.splitter(tokens, gap) for tokens in texts]
        size = self.model.config.hidden_size
        states = [np.empty((len(each.ids), size), np.float16) for each in pieces]
        # Only windows of one length go together, so no text is padded or affected by another.
        by_length: dict[int, list[_Window]] = defaultdict(list)
        for text, each in enumerate(pieces):
            by_length[min(len(each.ids), self.window)] += self._windows(text, len(each.ids))
        for length, windows in by_length.items():
            rows = max(_PIECES_AT_ONCE // max(length, 1), 1)
            for first in range(0, len(windows), rows):
                batch = windows[first : first + rows]
                ids = [pieces[text].ids[start : start + length] for text, start, _ in batch]
                for (text, start, kept), found in zip(batch, self._run(ids), strict=True):
                    states[text][kept] = found[kept.start - start : kept.stop - start]
        return [p.average(s).astype(np.float16) for p, s in zip(pieces, states, strict=True)]

    def _windows(self, text: int, length: int) -> Iterator[_Window]:
        """They overlap by a quarter or more, and each piece is kept from the more central one."""
        last = max(length - self.window, 0)
        starts, done = [*range(0, last, self.window * 3 // 4), last], 0
        for start, following in zip(starts, [*starts[1:], None], strict=True):
            end = length if following is None else (following + start + self.window) // 2
            if end > done:
                yield _Window(text, start, range(done, end))
            done = end

    def _run(self, ids: list[np.ndarray]) -> np.ndarray:
        marked = torch.tensor([self.before + row.tolist() + self.after for row in ids])
        with torch.inference_mode():
            outputs = self.model(input_ids=marked, output_hidden_states=True).hidden_states
            mean = torch.stack([outputs[layer] for layer in self.layers]).float().mean(0)
        return np.asarray(mean[:, len(self.before) :].half())  # (B, P, n)


def read_config(folder: Path) -> Any:
    with _loading(folder):
        config = transformers.AutoConfig.from_pretrained(folder, **_LOCAL)
    if config.is_encoder_decoder or not hasattr(config, "num_hidden_layers"):
        raise UserError(f"--encoder needs a model of BERT's kind, not {config.model_type}")
    if getattr(config, "quantization_config", None):  # their kernels may come from the hub too
        raise UserError(f"--encoder needs a model that is not quantized, unlike {folder}")
    return config


@contextmanager
def _loading(folder: Path) -> Iterator[None]:
    """Without the report of the layers that are left out on purpose."""
    logging = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except Exception as error:  # each kind of file has a library and errors of its own
        cause = str(error).strip().partition("\n")[0]
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, and a pretrained model's code is never run"
        raise Unavailable(f"cannot load {folder}: {cause}") from None
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
