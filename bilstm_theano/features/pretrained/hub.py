"""A pretrained model's files, from a folder or from the Hugging Face hub."""

import hashlib
import re
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from bilstm_theano.errors import Unavailable, UserError, needing_extra

# Settings, vocabularies and weights. A model's code is never even fetched.
_SETTINGS = ["config.json", "tokenizer*", "special_tokens_map.json", "vocab.*", "merges.txt"]
_SAFETENSORS = ["model.safetensors*", "model-*.safetensors"]
_OLDER_WEIGHTS = ["pytorch_model*.bin*"]
_NAME = re.compile(r"\w[\w.-]{0,95}(/[\w.-]+)?", re.ASCII)
_VECTOR_FILES = (".txt", ".vec", ".bin", ".gz", ".bz2", ".xz", ".zip")


class Found(NamedTuple):
    folder: Path
    name: str  # on the hub, or a folder's full path
    revision: str  # the hub's commit, or a hash of the folder's files


def is_hub_name(name: str) -> bool:
    """A mistyped path is not one, and is sent nowhere."""
    is_path = Path(name.partition("/")[0]).exists() or name.lower().endswith(_VECTOR_FILES)
    return bool(_NAME.fullmatch(name)) and not is_path


def names_model(name: str) -> bool:
    """Rather than a file of word vectors."""
    return Path(name).is_dir() or is_hub_name(name)


def find(name: str, revision: str | None = None) -> Found:
    """The newest revision, or the one given and no other."""
    if is_hub_name(name):
        folder = _download(name, revision)
        return Found(folder, name, folder.name)
    folder = Path(name).resolve()
    if revision and not folder.exists():  # It has moved, and its hash will tell if this is it.
        folder = Path.cwd() / PureWindowsPath(name).name  # which cuts at either kind of slash
        if not folder.exists():
            raise Unavailable(
                f"the model's encoder is gone from {name}: put it there or in {folder}"
            )
    if not (folder / "config.json").is_file():
        cause = "it has no config.json" if folder.is_dir() else "there is no such folder"
        raise Unavailable(f"{name} is not a pretrained model: {cause}")
    found = Found(folder, str(folder), _digest(folder))
    if revision not in (None, found.revision):
        raise Unavailable(f"{folder} has changed since the model was trained on it")
    return found


def _download(name: str, revision: str | None) -> Path:
    with needing_extra("vectors", f"Fetching {name} from the Hugging Face hub"):
        from huggingface_hub import snapshot_download

    # A revision that is here already needs no network.
    for is_local in (True, False) if revision else (False,):
        for weights in (_SAFETENSORS, _OLDER_WEIGHTS):
            try:
                folder = snapshot_download(
                    name,
                    revision=revision,
                    allow_patterns=_SETTINGS + weights,
                    ignore_patterns="*.py",
                    local_files_only=is_local,
                )
            except Exception as error:  # its own classes, and those of its HTTP library
                if is_local:
                    continue
                wanted = f"{name}@{revision}" if revision else name
                raise Unavailable(_not_fetched(wanted, error)) from None
            if _files(Path(folder), weights):
                return Path(folder)
    raise UserError(f"{name} has no weights for PyTorch or in safetensors")


def _not_fetched(name: str, error: Exception) -> str:
    answer = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    if isinstance(error, ValueError) or getattr(answer, "status_code", 0) in (401, 403, 404):
        return f"{name} is neither a path here nor a model that the Hugging Face hub lets you read"
    return (
        f"cannot fetch {name} from the Hugging Face hub. Check the network, set HF_ENDPOINT to a "
        f"mirror, or give a folder that holds the model ({str(error).strip().splitlines()[0]})"
    )


def _files(folder: Path, patterns: list[str]) -> list[Path]:
    return sorted(path for each in patterns for path in folder.glob(each) if path.is_file())


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in _files(folder, _SETTINGS + _SAFETENSORS + _OLDER_WEIGHTS):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]
