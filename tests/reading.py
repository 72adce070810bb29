"""Reading data for a task that is given by its name."""

from bilstm_theano.data import read
from bilstm_theano.data.builtin import demos
from bilstm_theano.tasks.registry import TASKS


def read_corpus(source, task, options=None, like=None):
    return read.read_corpus(source, TASKS[task].wanted, options, like)


def demo(task):
    return demos.demo(TASKS[task].demo, TASKS[task].wanted)
