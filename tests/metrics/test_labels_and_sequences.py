import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from bilstm_theano.metrics.labels import score_labels
from bilstm_theano.metrics.sequences import score_outputs


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abd")), min_size=1))
def test_label_scores_agree_with_scikit_learn(pairs):
    gold, predicted = zip(*pairs, strict=True)
    assert score_labels(gold, predicted).values == pytest.approx(
        {
            "accuracy": accuracy_score(gold, predicted),
            "macro_f1": f1_score(gold, predicted, average="macro", zero_division=0),
        }
    )


def test_the_report_has_classes_and_confusions():
    def rows(gold, predicted):
        return [line.split() for line in score_labels(gold, predicted).report.splitlines()]

    few = rows(["[bold]", "[bold]", "好"], ["[bold]", "好", "好"])
    assert ["[bold]", "100.00", "50.00", "66.67", "2"] in few
    assert ["[bold]", "1", "1"] in few
    assert ["好", "0", "1"] in few
    assert ["j", "a", "2"] in rows("abcdefghijj", "abcdefghiaa")


def test_errors_are_counted_against_the_closest_reference():
    scores = score_outputs([["abc", "xy"], ["abcd", "z"], ["ab"]], ["xy", "abd", ""])
    assert scores.values["sequence_error_rate"] == 2 / 3
    assert scores.values["symbol_error_rate"] == (0 + 1 + 2) / (2 + 4 + 2)
    assert scores.main < score_outputs([["abc"]], ["abc"]).main


def test_bleu_and_chrf_are_those_of_sacrebleu_on_the_texts():
    first = [
        "The Mill is a cheap pub near the river.",
        "Aromi serves good Thai food in the centre.",
    ]
    second = "There is a cheap pub by the river, The Mill."
    texts = ["The Mill is a cheap pub by the river.", "Aromi serves Thai food."]
    groups = [[first[0], second], [first[1]]]
    references = [[text.split() for text in group] for group in groups]
    scores = score_outputs(references, [text.split() for text in texts], groups, texts)
    streams = [first, [second, first[1]]]
    assert scores.main == pytest.approx(sacrebleu.corpus_bleu(texts, streams).score / 100)
    assert scores.values["chrf"] == pytest.approx(sacrebleu.corpus_chrf(texts, streams).score / 100)


def test_chinese_bleu_counts_characters():
    references, outputs = [["今天的天气很好"]], ["今天的天气不好"]
    assert score_outputs(references, outputs, references, outputs, True).values["bleu"] > 0.4


@pytest.mark.parametrize("text", ["これはペンです。", "ありがとうございます", "วันนี้อากาศดี"])
def test_a_perfect_sentence_without_spaces_has_full_bleu(text):
    def bleu(output):
        return score_outputs([[text]], [output], [[text]], [output], True).values["bleu"]

    assert bleu(text) == pytest.approx(1) and 0.5 < bleu(text[:-1]) < 1
