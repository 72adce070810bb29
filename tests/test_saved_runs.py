"""What a release has saved opens in every later one."""

import json
import shutil

import pytest
from saved_runs import FIXTURES, RUNS, data_of, predictions

import bilstm_theano as bt
from bilstm_theano.model.description import FORMAT_VERSION

every_run = pytest.mark.parametrize(
    "folder",
    sorted(FIXTURES.glob("format-*/*")),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)


def test_the_current_format_has_its_fixtures():
    assert {path.name for path in (FIXTURES / f"format-{FORMAT_VERSION}").iterdir()} == set(RUNS)


def fields_of(earlier, value):
    """Records and their spans may gain fields."""
    if isinstance(earlier, list) and len(earlier) == len(value):
        return list(map(fields_of, earlier, value))
    if isinstance(earlier, dict):
        return {name: fields_of(earlier[name], value[name]) for name in earlier}
    return value


@every_run
def test_a_saved_model_predicts_what_it_did(folder):
    def within_rounding(number):
        return pytest.approx(float(number), abs=1e-4)

    expected = json.loads((folder / "expected.json").read_bytes(), parse_float=within_rounding)
    for record, earlier in zip(predictions(folder.name, folder), expected, strict=True):
        assert fields_of(earlier, record) == earlier


@every_run
def test_a_saved_checkpoint_resumes(folder, tmp_path):
    out = shutil.copytree(folder, tmp_path / "run")
    history = bt.train(**data_of(folder.name), resume=True, epochs=9, out=out).history
    assert [line["epoch"] for line in history] == list(range(1, 10))
    assert history[-1]["loss"] < history[0]["loss"]


def test_a_run_from_before_stratified_splits_resumes_with_its_split(tmp_path):
    examples = [(f"word{i}", "ab"[i % 7 == 0]) for i in range(40)]
    options = {"task": "classify", "train": examples, "hidden": 3, "quiet": True, "out": tmp_path}
    bt.train(**options, epochs=1)
    record = json.loads((tmp_path / "run.json").read_bytes())
    del record["options"]["stratified"]
    record["data"] = {  # as 0.1.0 wrote it
        "train": {
            "examples": 36,
            "sha256": "a80b7479aa3cc5fbb0f0bb67af3a54e35eb42b03405a0d5e4bceacd0ea4302a8",
        },
        "dev": {
            "examples": 4,
            "sha256": "8b575b2c2f8339b1fa216c0e2b662614746a0007f2ad6d3739474376af8b7c94",
        },
    }
    (tmp_path / "run.json").write_text(json.dumps(record))
    for epochs in (2, 3):
        assert len(bt.train(**options, epochs=epochs, resume=True).history) == epochs
