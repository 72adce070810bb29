import itertools
import shutil

import numpy as np
import pytest
from untrained_models import INPUTS, untrained_model

from bilstm_theano.analysis.probed_input import ProbedInput
from bilstm_theano.analysis.trace import trace
from bilstm_theano.debug.function import debug_function


def values_of(kind, **options):
    task = untrained_model(kind).task
    graph = task.network.graph(training=False)
    debug = debug_function(graph.inputs, graph.outputs, loss=graph.loss, **options)
    return debug.compute(**ProbedInput.of(task, INPUTS[kind]).batch)


@pytest.mark.parametrize("kind", INPUTS)
def test_every_task_has_a_map_of_each_gate_with_a_row_a_step(kind):
    traced = trace(untrained_model(kind), INPUTS[kind])
    assert len(traced.scans) == {"generate": 1, "seq2seq": 3}.get(kind, 2)
    for scan in traced.scans:
        assert list(scan.maps) == ["i", "f", "candidate", "c", "o", "h"]
        assert scan.maps["f"].shape == (len(scan.steps.tokens), len(scan.units))
    assert ('id="attention"' in traced.html()) == (kind == "seq2seq")


def test_confidence_under_a_crf_is_the_marginal():
    model = untrained_model("tag")
    transitions = np.random.default_rng(0).normal(size=(4, 4)).astype("float32")
    model.task.params["crf.transitions"].set_value(transitions)
    values = values_of("tag")
    logits, chosen = values["logits"][:, 0], values["tags"][0]
    paths = np.array(list(itertools.product(range(4), repeat=4)))
    scores = logits[range(4), paths].sum(1) + transitions[paths[:, :-1], paths[:, 1:]].sum(1)
    odds = np.exp(scores + values["crf.start"][paths[:, 0]])
    confidences = trace(model, INPUTS["tag"]).scans[0].steps.confidences
    np.testing.assert_allclose(confidences, odds @ (paths == chosen) / odds.sum(), atol=1e-5)


@pytest.mark.parametrize("kind", ["generate", "seq2seq"])
def test_a_decoders_confidences_are_its_symbols_probabilities(kind):
    values = values_of(kind)
    odds = np.exp(values["logits"][:, 0])  # (U, V)
    expected = odds[range(len(odds)), values["targets"][0]] / odds.sum(axis=1)
    confidences = trace(untrained_model(kind), INPUTS[kind]).scans[-1].steps.confidences
    np.testing.assert_allclose(confidences, expected, rtol=1e-4)
    assert values_of(kind, gradients=[])["grad.logits"].any()


def test_the_one_unit_that_the_label_reads_comes_first():
    model = untrained_model("features")
    dense = model.task.params["label.W"]
    before = dense.get_value()
    dense.set_value(before * (np.arange(12) == 6 + 4)[:, None])
    backward = trace(model, INPUTS["features"]).scans[1]
    dense.set_value(before)
    assert backward.units[0] == 4
    h = values_of("features")["encoder1.backward.h"]
    np.testing.assert_array_equal(backward.maps["h"][:, 0], h[:, 0, 4])


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


def test_the_page_works_in_a_browser_and_text_stays_text(browser, tmp_path):
    tokens = ["台北", "</script><script>alert(1)</script>", "<b>&amp;"]
    traced = trace(untrained_model("tag"), tokens)
    traced.save(tmp_path / "trace.html")
    page, troubles, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: (troubles.append(dialog), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request))
    page.goto((tmp_path / "trace.html").as_uri())

    forward = page.locator(".scan").first
    assert forward.locator(".token").all_text_contents() == tokens
    forget = forward.locator("canvas").nth(1)
    red = forget.evaluate("canvas => canvas.getContext('2d').getImageData(0, 2, 1, 1).data[0]")
    scan = traced.scans[0]
    assert red == pytest.approx(250 - 230 * scan.maps["f"][2, 0], abs=1)
    forget.hover(position={"x": 2, "y": 2})
    tip = page.locator("#tip").inner_text()
    assert tip.startswith(f"台北 · unit {scan.units[0]}")
    assert tip.endswith(f"{scan.maps['h'][0, 0]:.3f}")
    assert not troubles and len(requests) == 1
