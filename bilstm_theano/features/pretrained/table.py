"""A pretrained model's vectors for its pieces of words, read without PyTorch."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from bilstm_theano.errors import UserError, needing_extra
from bilstm_theano.features.pretrained.hub import find
from bilstm_theano.features.pretrained.source import Source
from bilstm_theano.features.pretrained.subwords import Splitter

SIZE = 200
_NAMES = ("word_embeddings", "embed_tokens", "tok_embeddings", "wte", "shared")


def read_table(name: str) -> tuple[Source, np.ndarray]:
    """The table's principal components (rows, size)."""
    found = find(name)
    if not (path := found.folder / "tokenizer.json").is_file():
        raise UserError(f"--vectors needs the model's tokenizer.json, which {name} lacks")
    tokenizer = Splitter(path.read_text("utf-8", "replace")).tokenizer
    table = _stored_table(name, found.folder, tokenizer.get_vocab_size())
    table -= table.mean(axis=0)
    _, axes = np.linalg.eigh(table.T @ table)
    table = table @ axes[:, : -SIZE - 1 : -1]
    rows, size = table.shape
    return Source(found.name, found.revision, size, (), rows, tokenizer.to_str()), table


def _stored_table(name: str, folder: Path, rows: int) -> np.ndarray:
    with needing_extra("vectors", "--vectors with a pretrained model"):
        import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
    try:
        for path in sorted(folder.glob("model*.safetensors")):
            with safe_open(path, framework="np") as file:
                for key in file.keys():  # noqa: SIM118
                    shape = file.get_slice(key).get_shape()
                    is_named = key.removesuffix(".weight").endswith(_NAMES)
                    if is_named and len(shape) == 2 and shape[0] >= rows:
                        return np.array(file.get_tensor(key), np.float32)
    except SafetensorError as error:
        raise UserError(f"{path} is truncated or damaged ({error})") from None
    raise UserError(f"{name} has no model.safetensors with a vector for each of its subwords")
