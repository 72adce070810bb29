"""The tasks by name. A task's file has its name, and its class has that name in title case."""

from importlib import import_module

from bilstm_theano.tasks import TASK_NAMES
from bilstm_theano.tasks.task import Task

TASKS: dict[str, type[Task]] = {
    name: getattr(import_module(f"bilstm_theano.tasks.{name}"), name.title()) for name in TASK_NAMES
}
