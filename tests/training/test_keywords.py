from typing import Any, get_args, get_type_hints

from bilstm_theano.options import option_types
from bilstm_theano.training.keywords import TrainKeywords
from bilstm_theano.training.train_options import OPTION_GROUPS


def test_the_keywords_that_editors_show_are_the_options():
    options = {name: kind for group in OPTION_GROUPS for name, kind in option_types(group).items()}
    shown = get_type_hints(TrainKeywords)
    assert shown.keys() == options.keys()
    for name, kind in shown.items():
        assert kind is Any or options[name] in (kind, *get_args(kind)), name
