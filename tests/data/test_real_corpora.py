"""Public corpora, read as they lie, give their published counts."""

import pytest
from reading import read_corpus

from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.split import overlap


@pytest.mark.parametrize(
    ("path", "sentences", "tokens", "scheme"),
    [
        ("atis/train", 4478, 50_497, "BIO"),
        ("snips/train", 13_084, 117_700, "BIO"),
        ("conll2000/train.txt", 8936, 211_727, "BIO"),
        ("resume_ner/train.char.bmes", 3821, 124_099, "BMES"),
        ("ud_english_ewt/en_ewt-ud-test.conllu", 2077, 25_094, "plain"),
        ("ud_chinese_gsd/zh-ud-dev.conllu", 500, 12_663, "plain"),
        ("ud_chinese_gsdsimp/zh_gsdsimp-ud-test.conllu", 500, 12_012, "plain"),
    ],
)
def test_tagged(shared_data, path, sentences, tokens, scheme):
    corpus = read_corpus(shared_data / path, "tag")
    assert (len(corpus), len(corpus.tokens.ids)) == (sentences, tokens)
    assert f"{scheme} tags" in corpus.description


def test_segmented(shared_data):
    tags = read_corpus(shared_data / "cws_gsd/test.txt", "tag").tags.flat()
    assert tags.count("B") + tags.count("S") == 12_012


@pytest.mark.parametrize(
    ("path", "label_part", "examples", "labels", "cut"),
    [
        ("trec/TREC.train", 1, 5452, 6, "words"),
        ("sst2/stsa.binary.train", None, 6920, 2, "words"),
        ("chnsenticorp/train.tsv", None, 9600, 2, "characters"),
        ("names", None, 20_050, 18, "characters"),
    ],
)
def test_labelled(shared_data, path, label_part, examples, labels, cut):
    corpus = read_corpus(shared_data / path, "classify", ReadOptions(label_part=label_part))
    assert (len(corpus), len(corpus.labels.symbols), corpus.style.inputs) == (examples, labels, cut)


@pytest.mark.parametrize(
    ("path", "rows", "inputs", "cuts"),
    [
        ("cmudict/cmudict-0.7b.test", 12_855, 11_994, ("characters", "whitespace")),
        ("sigmorphon2021_g2p_fre/fre_dev.tsv", 1000, 1000, ("characters", "whitespace")),
        ("e2e_nlg/devset.csv", 4672, 547, ("words", "words")),
        ("e2e_nlg/testset_w_refs.csv", 4693, 630, ("words", "words")),
    ],
)
def test_pairs(shared_data, path, rows, inputs, cuts):
    corpus = read_corpus(shared_data / path, "seq2seq")
    assert (len(corpus), len(corpus.input_groups())) == (rows, inputs)
    assert (corpus.style.inputs, corpus.style.outputs) == cuts
    joined = map(corpus.style.join, corpus.outputs)
    assert sum(map(str.__eq__, joined, corpus.references.flat())) > 0.95 * rows


def test_conditions(shared_data):
    colours = read_corpus(shared_data / "color_names/colornames.csv", "generate")
    assert (colours.vectors.shape, colours.style.outputs) == ((31_914, 3), "characters")
    names = read_corpus(shared_data / "names", "generate")
    assert (len(names), len(names.labels.symbols)) == (20_050, 18)


def test_overlap(shared_data):
    train, test = (read_corpus(shared_data / "atis" / part, "tag") for part in ("train", "test"))
    assert overlap(train, test) == 13
