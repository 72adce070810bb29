import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_tasks import predict, tiny

import bilstm_theano as bt
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.heads.tagger.listed import Lister
from bilstm_theano.metrics.spans import Span, spans, well_formed_spans
from bilstm_theano.model.model import Model


def favouring(task, **scores):
    bias = [scores.get(tag.replace("-", "_"), 0) for tag in task.schema["tags"].symbols]
    task.params["tag.b"].set_value(np.float32(bias))
    return task


@pytest.fixture(scope="module")
def tagger():
    return tiny("tag")[0]


@pytest.fixture(scope="module")
def segmenter(tmp_path_factory):
    path = tmp_path_factory.mktemp("words") / "train.txt"
    path.write_text("我 喜欢 北京\n北京 欢迎 你\n天安门 在 北京\n", encoding="utf-8")
    return favouring(tiny("tag", path)[0], B=30, E=30)


def found(task, text, dictionary):
    return [(s.text, s.type) for s in predict(task, [text], dictionary=dictionary)[0].spans]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("to New  York City", [("New  York City", "day")]),  # the longest
        ("New York Cityscape", [("New York", "to")]),  # of whole tokens
        ("new york, MAY 2", [("MAY 2", "day")]),  # only an entry in lower case matches any
        ("New\nYork NewYork", []),
        ("Ｎｅｗ Ｙｏｒｋ", [("Ｎｅｗ Ｙｏｒｋ", "to")]),
        ("in C++ or Yahoo! Japan.", [("C++", "to"), ("Yahoo! Japan", "to")]),  # unseen marks
    ],
)
def test_entries_are_found_as_people_type_them(tagger, text, expected):
    entries = dict.fromkeys(["New York", "C++", "Yahoo! Japan"], "to")
    entries |= {"New York City": "day", "may 2": "day"}
    assert found(favouring(tagger, O=40), text, entries) == expected


def test_the_rest_is_decoded_around_an_entry_which_is_certain(tagger):
    favouring(tagger, I_to=40, B_day=20, B_to=10)
    for text in ("a b York c", "x\na b York c"):  # whole, and in pieces
        (record,) = predict(tagger, [text], dictionary={"York": "to"})
        # Cutting York out of the one long span would have left B-to for the last word.
        assert record.tags[-4:] == ["B-to", "I-to", "B-to", "B-day"]
        assert record.spans[-2].probability == 1


def test_a_segmenter_reads_a_file_of_jiebas(segmenter, tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("\ufeff云计算 5\r\n\r\n创新办 3 i\r\n我\r\nart nz\r\n", encoding="utf-8")
    (record,) = predict(segmenter, ["我喜欢云计算北京创新办"], dictionary=path)
    assert record.words == ["我", "喜欢", "云计算", "北京", "创新办"]
    assert "art" not in predict(segmenter, ["party"], dictionary=path)[0].words


def test_a_model_of_words_passes_the_dictionary_to_its_segmenter(segmenter):
    task = favouring(
        tiny("tag", [(["我", "喜欢", "北京"], ["r", "v", "ns"])], chars=False)[0], v=40
    )
    options = {
        "segmenter": Model(segmenter, ReadOptions()),
        "dictionary": {"云计算": "ns", "我": ""},
    }
    assert predict(task, ["我喜欢云计算"], **options)[0].as_text() == "我/v 喜欢/v 云计算/ns"


def test_a_file_of_entities_and_its_faults(tagger, tmp_path):
    path = tmp_path / "entities.txt"
    path.write_text("New York\tto\nMay 2 day\n北京 99 to\n", encoding="utf-8")
    expected = [("New York", "to"), ("May 2", "day"), ("北京", "to")]
    assert found(favouring(tagger, O=40), "New York May 2 北京", bt.Dictionary(path)) == expected
    for entry, message in [("New York", "the type York"), ("Oslo", "no type.*day, to")]:
        path.write_text(entry, encoding="utf-8")
        with pytest.raises(bt.UserError, match=message):
            found(tagger, "Oslo", path)
    with pytest.raises(bt.UserError, match="--task tag"):
        predict(tiny("classify")[0], ["a"], dictionary=["a"])


@given(
    st.sampled_from(["BIO:BI", "IOB1:BI", "IOE:IE", "BIOES:BIES", "BMES:BMES", "BILOU:BILU"]),
    st.data(),
)
def test_an_entry_is_well_formed_in_every_scheme_even_if_training_lacks_its_tags(kind, data):
    scheme, letters = kind.split(":")
    names = ["O", *(f"{letter}-{type_}" for letter in letters for type_ in "ab")]
    tags = data.draw(st.lists(st.sampled_from(names), min_size=6, max_size=6))
    entry = Span("a", *sorted(data.draw(st.sets(st.integers(0, 6), min_size=2, max_size=2))))
    written = Lister(names[:3], scheme).impose(tags, [entry])
    apart = {span for span in spans(tags, scheme) if span.end <= entry[1] or span.start >= entry[2]}
    assert {entry, *apart} <= set(spans(written, scheme))
    assert written == tags or entry in well_formed_spans(written, scheme)
