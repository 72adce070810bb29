"""Writing an exported folder. It takes its place only once it has passed its check."""

import shutil
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bilstm_theano.compiler.onnx.convert import to_onnx
from bilstm_theano.errors import UserError, needing_extra
from bilstm_theano.export.checking import check
from bilstm_theano.export.loading import ARRAYS, CARRIED, DESCRIPTION, REQUIREMENTS
from bilstm_theano.export.modules import reachable
from bilstm_theano.model.description import describe
from bilstm_theano.model.files import read_json, write_json
from bilstm_theano.model.predictor import Predictor
from bilstm_theano.model.stream import refusal

_COMMAND = "bilstm_theano.cli.exported"
_SCRIPT = f'''"""`python predict.py < texts`, or from Python `load().predict(texts)`."""

import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
sys.path.insert(0, str(FOLDER))

from {_COMMAND} import main
from bilstm_theano.export import loading


def load():
    return loading.load(FOLDER)


if __name__ == "__main__":
    sys.exit(main(FOLDER))
'''


def export(model: Predictor, folder: Path, overwrite: bool = False) -> int:
    """Returns the number of inputs that it was checked on."""
    if "encoder" in model.task.schema.pretrained:
        raise UserError(
            "a model with --encoder needs its transformer to predict, so it is not exported. "
            "Distil it into a plain one, as docs/pretrained.md#distilling shows, and export that"
        )
    with needing_extra("export", "Exporting"):
        import onnx  # noqa: F401
        import onnxruntime  # noqa: F401

    earlier = _earlier_files(folder, overwrite)
    folder.resolve().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".export-", dir=folder.resolve().parent) as scratch:
        draft = Path(scratch, "draft")
        needs = _write(model, draft)
        n_checked = check(model, draft, needs)
        folder.mkdir(exist_ok=True)
        new = sorted(path.name for path in draft.iterdir())
        # Without its description, which goes first and comes last, a half-moved folder is refused.
        for name in sorted({*earlier, *new}, key=DESCRIPTION.__ne__):
            if (folder / name).exists():
                shutil.move(folder / name, Path(scratch, f"old-{name}"))
        for name in sorted(new, key=DESCRIPTION.__eq__):
            shutil.move(draft / name, folder / name)
    return n_checked


def _earlier_files(folder: Path, overwrite: bool) -> list[str]:
    """Those of an export that may be replaced. Whatever else the user put there stays."""
    if not folder.exists() or not any(folder.iterdir()):
        return []
    if not (folder / DESCRIPTION).is_file():
        raise UserError(f"{folder} is not empty, and is no export: give --out a new folder")
    if not overwrite:
        raise UserError(f"{folder} already holds an export; --overwrite replaces it")
    functions = read_json(folder / DESCRIPTION).get("functions", [])
    models = [path.name for path in folder.glob("*.onnx") if path.stem in functions]
    return [*models, CARRIED.parts[0]]


def _write(model: Predictor, folder: Path) -> list[str]:
    """Returns the libraries that the folder needs."""
    task, files, functions = model.task, reachable(_COMMAND), {}
    streaming = [] if refusal(task) else ["start", "stream"]
    for name in sorted({*task.network.functions, *streaming} - {"losses"}):  # which only scores
        outputs = task.network.function(name)
        functions[name] = list(outputs)
        files[Path(f"{name}.onnx")] = to_onnx(None, outputs).SerializeToString()

    own = ["tokenizers"] if task.schema.pretrained else []
    carries = ["sentencex"] if task.head.reads_sentences and task.input.part == "tokens" else []
    for name in carries:
        files |= _library(name)
    # Another version might cut a text otherwise.
    pinned = [f"{name}=={metadata.version(name)}" for name in own + carries]
    files[Path(REQUIREMENTS)] = "\n".join(["numpy>=2", "onnxruntime", *pinned, ""]).encode()
    files[Path("predict.py")] = _SCRIPT.encode()

    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    np.savez_compressed(folder / ARRAYS, **(task.counted | task.chosen))  # type: ignore[arg-type]
    needs = ["numpy", "onnxruntime", *own]
    header = {"functions": functions, "needs": needs, "carries": carries}
    write_json(folder / DESCRIPTION, header | describe(task, model.reading))
    return needs


def _library(name: str) -> dict[Path, bytes]:
    """As it was installed, with the licence that its wheel leaves out."""
    installed = (each for each in metadata.files(name) or [] if each.suffix != ".pyc")
    licence = Path(__file__).with_name(f"{name}-LICENSE.txt")
    files = {CARRIED / each: each.read_binary() for each in installed}
    return files | {CARRIED / licence.name: licence.read_bytes()}
