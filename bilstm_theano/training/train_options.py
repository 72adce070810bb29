"""The options of a run that belong to neither the reader nor the network."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bilstm_theano.data.builtin.catalog import CATALOG
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.errors import UserError
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.options import build, check_names, flag, option, option_names
from bilstm_theano.tasks import TASK_NAMES


@dataclass(frozen=True)
class DataOptions:
    """Task and data"""

    task: str | None = option(None, "what to learn (default: tag)", choices=TASK_NAMES)
    train: str | None = option(
        None, "training data, once for each file; without any, a demo runs", metavar="PATH"
    )
    dev: str | None = option(
        None, "data for early stopping (default: a part of --train)", metavar="PATH"
    )
    test: str | None = option(None, "data scored once, at the end", metavar="PATH")
    dataset: str | None = option(
        None, "fetch a public data set and train on it", choices=tuple(CATALOG)
    )


@dataclass(frozen=True)
class TrainOptions:
    """Training. The types are those after `settle_training`, which leaves no number None."""

    epochs: int = option(None, "most passes over the data", minimum=1)
    batch_size: int = option(None, "examples per step, over all MPI ranks", minimum=1)
    optimizer: str = option("adam", "the update rule", choices=("adam", "sgd"))
    lr: float = option(None, "learning rate", minimum=0, maximum=3e38)
    clip: float = option(None, "largest norm of the gradient; 0 is no limit", minimum=0)
    weight_decay: float = option(
        None, "each step shrinks the weights by this times the learning rate", minimum=0
    )
    patience: int = option(None, "stop after this many epochs with no dev gain", minimum=1)
    lr_patience: int = option(
        None, "lower the learning rate after this many epochs with no dev gain", minimum=1
    )
    lr_decay: float = option(None, "the factor that lowers it", minimum=0, maximum=1)
    average: float = option(
        None, "average the weights over about this many epochs; 0 is off", minimum=0
    )
    swap: float = option(
        None,
        "tag: the share of entities that each epoch replaces by others of their type",
        minimum=0,
        maximum=1,
    )
    precision: str = option(
        None,
        "of products with weights: int16 is faster, and right to three or four digits",
        choices=("float32", "int16"),
    )
    seed: int = option(0, "seed for the weights, the dev split, batches and dropout", minimum=0)
    init_from: str | None = option(None, "fine-tune this saved model", metavar="DIR")
    rehearse: bool = option(True, "in fine-tuning, keep the labels that the new data lacks")


@dataclass(frozen=True)
class RunOptions:
    """The run"""

    out: str | None = option(
        None, "folder for the model, checkpoint and reports (default: runs/TASK)", metavar="DIR"
    )
    resume: bool = option(False, "continue the run in --out, with the options it began with")
    overwrite: bool = option(False, "replace the run in --out")
    checkpoint_every: float = option(
        60.0, "time between checkpoints within an epoch", minimum=0, metavar="SECONDS"
    )
    threads: int | None = option(
        None, "threads for the kernels (default: every usable core)", minimum=1, maximum=1024
    )
    fuse: bool = option(True, "run scans as generated kernels; --no-fuse runs Aesara's own")
    debug: bool = option(False, "print every intermediate variable for the first batch")
    quiet: bool = option(False, "print no progress")


OPTION_GROUPS = (DataOptions, ReadOptions, ModelOptions, TrainOptions, RunOptions)
OPTION_NAMES = option_names(*OPTION_GROUPS)
# What the rows of a comparison may differ in.
VARIABLE_OPTIONS = [
    *(name for name in option_names(ReadOptions, ModelOptions, TrainOptions) if name != "seed"),
    "fuse",
]
SPLIT_NAMES = ("train", "dev", "test")

# For the options that a task has no default of its own for.
_DEFAULTS = {
    "clip": 5.0,
    "weight_decay": 0.0,
    "lr_patience": 3,
    "lr_decay": 0.5,
    "average": 2.0,
    "swap": 0.0,
}
_SGD_LR = 0.3  # a task's own defaults are for Adam


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, refusing unknown names, wrong values and contradictions."""
    check_names(options, OPTION_NAMES)
    given = {name: value for name, value in options.items() if value is not None}
    plain = {name: value for name, value in given.items() if name not in SPLIT_NAMES}
    for group in OPTION_GROUPS:
        given |= {name: x for name, x in vars(build(group, plain)).items() if name in plain}
    for name in ("vectors", "encoder", "init_from", "out"):
        if given.get(name) == "":  # as from a variable that is not set
            raise UserError(f"{flag(name)} is empty: give a name, or leave the option out")
    if given.get("resume") and given.get("overwrite"):
        raise UserError("give --resume or --overwrite, not both")
    if given.get("resume") and "out" not in given:
        raise UserError("--resume needs --out, the folder of the run")
    folders = [Path(given[name]).resolve() for name in ("init_from", "out") if name in given]
    if len(folders) > len(set(folders)):
        raise UserError("--out must not be the --init-from folder, whose model would be lost")
    return given


def settle_training(options: TrainOptions, defaults: Mapping[str, Any]) -> TrainOptions:
    given = {name: value for name, value in asdict(options).items() if value is not None}
    for_optimizer = {"lr": _SGD_LR, "weight_decay": 0.0} if options.optimizer == "sgd" else {}
    return build(TrainOptions, {**_DEFAULTS, **defaults, **for_optimizer, **given})
