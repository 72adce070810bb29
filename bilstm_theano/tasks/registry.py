"""The tasks by name."""

from bilstm_theano.tasks.base import Task
from bilstm_theano.tasks.classify import ClassifyTask
from bilstm_theano.tasks.generate import GenerateTask
from bilstm_theano.tasks.seq2seq import Seq2SeqTask
from bilstm_theano.tasks.tag import TagTask

TASKS: dict[str, type[Task]] = {
    "tag": TagTask,
    "classify": ClassifyTask,
    "generate": GenerateTask,
    "seq2seq": Seq2SeqTask,
}
