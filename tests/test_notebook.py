from html.parser import HTMLParser

import pytest
from tiny_tasks import tiny

import bilstm_theano as bt
from bilstm_theano.data.read_options import ReadOptions

ODD = '<script>"$x$"&amp</script>'
EXAMPLES = {
    "tag": [([ODD, "b"], [f"B-{ODD}", "O"], ODD), (["b"], ["B-c"], "d")],
    "classify": [(f"{ODD} b", ODD), ("b c", f"{ODD}2")],
}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize("task", EXAMPLES)
def test_users_text_stays_text(task):
    model = bt.Model(tiny(task, EXAMPLES[task])[0], ReadOptions())
    records = model.predict([ODD] * 40, **({"dictionary": {ODD: ODD}} if task == "tag" else {}))
    for shown in (records, records[0], model.evaluate(EXAMPLES[task], verbatim=True)):
        page = Page(shown._repr_html_())
        assert "script" not in page.tags and ODD in "".join(page.texts)
    page = Page(records._repr_html_())
    assert ("mark" in page.tags) == (task == "tag") and page.texts[-1] == "and 10 more"
    assert page.texts.count(ODD) >= 30  # each input
    assert Page(bt.trace(model, ODD)._repr_html_()).tags == ["iframe"]
    assert "table" in Page(model.debug_function(names="mask")([ODD])._repr_html_()).tags
