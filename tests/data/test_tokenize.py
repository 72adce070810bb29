import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import read_corpus

from bilstm_theano.data.text.cutting import TextStyle, changed, normalized
from bilstm_theano.features.vocabulary import Vocabulary
from bilstm_theano.inputs.typed_words import TypedWords, _split_run

TREEBANK = TextStyle(
    split_clitics=True, split_hyphens=True, split_currency=True, abbreviations=("mr.",)
)


@pytest.mark.parametrize(
    ("style", "text", "expected"),
    [
        (TextStyle(), "It's £3.50, well-known (U.S.)!", "It's £3.50 , well-known ( U.S. ) !"),
        (
            TREEBANK,
            "Mr. Li's well-paid, isn't he? $5.",
            "Mr. Li 's well - paid , is n't he ? $ 5 .",
        ),
        (TextStyle(), "see http://a.org/x, @ann #now", "see http://a.org/x , @ann #now"),
        (TextStyle(), "用iPhone拍照。नमस्ते", "用 iPhone 拍 照 。 नमस्ते"),
        (TextStyle("characters"), " 北京\u3000ab ", "北 京 a b"),
        (TextStyle("whitespace"), " a,b\tc. ", "a,b c."),
    ],
)
def test_cuts(style, text, expected):
    assert style.split(text) == expected.split()


STYLES = [TextStyle(), TREEBANK, TextStyle("whitespace"), TextStyle("characters", keep_spaces=True)]


@given(st.text("an't.s-$1,Mr #好\xa0\u0301\t"), st.sampled_from(STYLES))
def test_cutting_loses_nothing(text, style):
    assert "".join("".join(style.split(text)).split()) == "".join(text.split())


@pytest.mark.parametrize(
    "text",
    [
        'The "Mill" (near Café Rouge) costs £20-£25; it\'s family-friendly, rated 4.5!',
        "The Wrestlers' prices rose 5%... why?",
        "name [x]: 'cheap' food",
        "他说：“用iPhone拍照。”",
    ],
)
def test_joining_undoes_splitting(text):
    assert TextStyle().join(TextStyle().split_output(text)) == text


@pytest.mark.parametrize(
    ("text", "cut"),
    [
        ("Abandon", "characters"),
        ("Deep Blue", "characters"),
        ("a b ɑ̃ d ɔ̃", "whitespace"),
        ("AH B AE N D AH N", "whitespace"),
        ("A cheap place, near the river.", "words"),
        ("a cheap place , near the river .", "whitespace"),
        ("今天天气很好。", "characters"),
        ("今天 天气 很 好 。", "whitespace"),
    ],
)
def test_output_symbols_suit_the_data_and_join_back(text, cut):
    corpus = read_corpus([("x", text)], "seq2seq")
    assert corpus.style.outputs == cut
    assert corpus.style.join(corpus.outputs[0]) == text


def test_raw_text_is_cut_as_the_training_tokens_were():
    text = "Mr. Li does n't pay Mr. Wu $ 5 for well-known art ."
    tokens = text.split()
    style = read_corpus([(tokens, ["O"] * len(tokens))], "tag").style
    assert style.split("Mr. Li doesn't pay Mr. Wu $5 for well-known art.") == tokens


def test_other_data_follows_the_training_style():
    train = read_corpus([("three whole words", "a")], "classify")
    assert read_corpus([("one", "a")], "classify", like=train.style).tokens[0] == ["one"]


def test_accents_are_the_same_however_they_were_saved():
    decomposed = unicodedata.normalize("NFD", "café한")
    corpus = read_corpus([(decomposed, "a"), ("café한", "b")], "classify")
    assert list(corpus.tokens) == [list("café한")] * 2


@given(st.text("an'tT.,5$#@_-`’ \t\n\xa0\u3000\u0301\u200bＡ中", max_size=20))
def test_the_quick_ways_of_cutting_agree_with_the_patterns(text):
    for cut in ("whitespace", "characters"):
        style = TextStyle(cut, keep_spaces=True)
        assert style.split(text) == style._input_pattern.findall(text)
    alphabet = Vocabulary("ant")
    assert TypedWords(TREEBANK, alphabet).split(text) == _split_run(TREEBANK, alphabet, text)


@given(st.lists(st.text("aΣ\0e\u0301", max_size=4), max_size=5))
def test_symbols_are_changed_together_as_they_would_be_alone(symbols):
    for change in (str.lower, normalized):
        assert changed(change, symbols) == list(map(change, symbols))
