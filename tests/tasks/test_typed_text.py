import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_tasks import predict, tiny

from bilstm_theano.data.corpus import Sequences
from bilstm_theano.features.marks import learn_marks
from bilstm_theano.heads.tagger.joining import TagJoiner

LOWER = [
    ("fly to new york on may 2", "O O B-to I-to O B-day I-day", "flight"),
    ("i'd like fares to st. louis", "O O O O B-to I-to", "fare"),
] * 2
CHINESE = [(list("他在北京，我在（上海）。"), [*"OO", "B-L", "E-L", *"OOOO", "B-L", "E-L", *"OO"])]


@pytest.fixture(scope="module")
def tagger():
    task, _ = tiny("tag", LOWER)
    task.params["tag.b"].get_value(borrow=True)[task.schema["tags"].encode(["I-to"])] = 40
    return task


def spans_of(record):
    return [(span.type, span.text) for span in record.spans]


@pytest.mark.parametrize(
    "typed",
    [
        "I'd fly to York?",
        "#i`d fly to york_ ~~ ->",
        "i´d fly to yo\u00adrk\u200b $",
        "“I’D FLY TO YORK!!” 🙂",
        "Ｉ＇ｄ  fly to ｙｏｒｋ...",
        "i'd fly to york👨‍👩‍👧",
    ],
)
def test_typed_text_gets_the_answer_of_the_corpus_spelling(tagger, typed):
    record, clean = predict(tagger, [typed, "i'd fly to york"])
    assert record.probability == pytest.approx(clean.probability)
    assert [tag for tag in record.tags if tag != "O"] == clean.tags
    (span,) = record.spans
    assert typed[span.start : span.end] == span.text and span.text[-1].isalpha()


def test_a_classifier_reads_typed_text_alike():
    task, _ = tiny("classify")
    typed, clean = predict(task, ["Not a GOOD film, indeed! 🙃", "not a good film indeed"])
    assert typed.probabilities == pytest.approx(clean.probabilities)


def test_half_width_marks_are_read_as_the_corpus_has_them():
    task, _ = tiny("tag", CHINESE)
    batches = [
        task.encode(tiny("tag", [(list(t), "O " * len(t))])[1]).batch([0]) for t in ["(，", "（,"]
    ]
    assert batches[0]["words"].tolist() == batches[1]["words"].tolist()
    assert batches[0]["words"].min() > 1


def test_sentences_and_lines_are_tagged_as_if_alone(tagger):
    sentences = ["Fly to St. Louis.", "Fares to York?", "to may", "like 2"]
    (whole,) = predict(tagger, ["{} {}\n{}\r\n\n{}".format(*sentences)])
    assert spans_of(whole) == [
        span for each in predict(tagger, sentences) for span in spans_of(each)
    ]
    assert all(whole.text[span.start : span.end] == span.text for span in whole.spans)


def test_a_text_of_sentences_may_pass_the_limit_for_one(tagger):
    (record,) = predict(tagger, [("Fly to " * 50 + "York. ") * 520])
    assert len(record.tags) > 52_000 and len(record.spans) == 520


def test_given_tokens_are_never_cut(tagger):
    tokens = ["to York.", "?", "Fly"]
    assert predict(tagger, [tokens])[0].tokens == tokens


def test_a_span_ends_at_a_comma_but_goes_on_over_a_hyphen(tagger):
    (record,) = predict(tagger, ["new - york, louis"])
    assert [span.text for span in record.spans] == ["new - york", "louis"]


def test_a_span_that_is_cut_keeps_its_scheme():
    join = TagJoiner(["O", "B-x", "M-x", "E-x", "S-x"], "O")
    assert join(list("葛\U000e0100城"), [[0, 2]], [["B-x", "E-x"]]) == ["B-x", "M-x", "E-x"]
    joined = join(list("ab,c"), [[0, 1, 3]], [["B-x", "M-x", "E-x"]])
    assert joined == ["B-x", "E-x", "O", "S-x"]


def test_a_stop_that_only_a_few_titles_have_is_not_learnt():
    rows = [["play", "it"]] * 500 + [["mamma", "mia", "!"], ["r", "&", "b"]]
    assert learn_marks(Sequences.of(rows)) == {"marks": ["&"], "final_marks": []}


@given(st.text(st.sampled_from("to york.?!,“’'-\n\u2028 。🙂\u0301A"), max_size=30))
def test_any_text_gets_spans_within_its_lines(tagger, text):
    (record,) = predict(tagger, [text])
    assert "".join(record.tokens) == "".join(text.split())
    for span in record.spans:
        assert text[span.start : span.end] == span.text and len(span.text.splitlines()) == 1


def test_a_sentence_in_capitals_is_spelled_in_lower_case_but_an_abbreviation_is_not():
    task, _ = tiny("tag")
    shouted, lower, short, short_lower = predict(task, ["FLY TO YORK", "fly to york", "NY", "ny"])
    assert shouted.probability == pytest.approx(lower.probability)
    assert short.probability != pytest.approx(short_lower.probability)
