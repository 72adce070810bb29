import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from bilstm_theano.data.text.cutting import normalized
from bilstm_theano.data.text.sentences import sentence_offsets


def sentences(text):
    return [text[start:end] for start, end in sentence_offsets(text)]


def test_stops_and_line_breaks_end_sentences():
    text = " 😀 Dr. Holt left. Why?  no stop\r\n\n他到了。她走了！"
    assert sentences(text) == ["😀 Dr. Holt left.", "Why?", "no stop", "他到了。", "她走了！"]


def test_a_chinese_sentence_may_begin_with_a_year():
    assert sentences("它合而为一。1956年涨了3.5倍。") == ["它合而为一。", "1956年涨了3.5倍。"]


def test_long_lines_are_cut_as_short_ones_are():
    long = "很" * 5000 + "。"
    assert sentences("他们到了杭州。" * 3000 + long) == ["他们到了杭州。"] * 3000 + [long]


@given(st.text(list('aA .?\n"“”好。😀\u0301\0\ud83d\u3000')))
def test_sentences_hold_everything_but_space(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())


@given(
    st.text("\u0301\u0316\u0344\u0f73\u3099\uff9e，", min_size=64), st.text("eé한か", max_size=2)
)
def test_long_runs_of_marks_are_normalised_as_the_standard_says(marks, letters):
    text = letters + marks + letters
    for form in ("NFC", "NFKC"):
        assert normalized(text, form) == unicodedata.normalize(form, text)
