from pathlib import Path

import pytest

import bilstm_theano
from bilstm_theano.export.modules import reachable


def test_every_head_and_input_can_be_carried_and_no_network_is():
    root, carried = Path(bilstm_theano.__file__).parents[1], reachable("bilstm_theano.cli.exported")
    for folder in ("heads", "inputs"):
        for path in root.glob(f"bilstm_theano/{folder}/[!_]*.py"):
            assert reachable(f"bilstm_theano.{folder}.{path.stem}")
    assert Path("bilstm_theano/tasks/language.py") in carried  # imported by its name
    assert not any("networks" in path.parts for path in carried)


def test_the_way_to_a_library_is_named():
    with pytest.raises(
        ImportError, match=r"model\.saving imports .* imports (aesara|msgspec|llvm)"
    ):
        reachable("bilstm_theano.model.saving")
