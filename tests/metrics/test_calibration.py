import pytest

from bilstm_theano.metrics.calibration import with_calibration
from bilstm_theano.metrics.labels import score_labels


def calibration_error(chances, are_right):
    answers = [(row % 2, *pair) for row, pair in enumerate(zip(chances, are_right, strict=True))]
    return with_calibration(score_labels("ab", "ab"), "labels", answers).values["calibration_error"]


def test_gaps_cancel_within_a_range_and_not_between_ranges():
    assert calibration_error([0.75] * 4, [True, True, True, False]) == 0
    assert calibration_error([1.0, 0.9, 0.25, 0.25], [1, 0, 1, 0]) == pytest.approx(1.4 / 4)
    assert calibration_error([], []) == 0
