import json
import re

import pytest
from reading import read_corpus

from bilstm_theano.data.limits import MAX_SEQUENCE_LENGTH
from bilstm_theano.data.tagging.conlleval import read_predictions
from bilstm_theano.errors import UserError

TOKENS = [["Ann", "left", "Oslo"], ["Bob", "stayed"]]
TAGS = [["B-PER", "O", "B-LOC"], ["B-PER", "O"]]
CLEAN = "Ann B-PER\nleft O\nOslo B-LOC\n\nBob B-PER\nstayed O\n"
RECORDS = [{"tokens": a, "ner_tags": b, "id": 7} for a, b in zip(TOKENS, TAGS, strict=True)]
SPELLINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(" ", "\t"),
    "crlf, no final newline": CLEAN.rstrip().replace("\n", "\r\n"),
    "doubled and trailing spaces": CLEAN.replace(" ", "  ").replace("\n", " \n"),
    "a break that holds a tab": CLEAN.replace(" ", "\t").replace("\n\n", "\n\t\n\n"),
    "document start": "-DOCSTART- -X- O\n\n" + CLEAN.replace("\n\n", "\n-DOCSTART- O\n"),
    "comments": "# sent_id = 1\n" + CLEAN.replace("\n\n", "\n\n# second\n#note\n"),
    "header": "word tag\n" + CLEAN,
    "header with tabs": ("Word Tag\n" + CLEAN).replace(" ", "\t"),
    "all quoted": re.sub(r"(\S+) (\S+)", r'"\1"\t"\2"', CLEAN),
    "tag first": "B-PER Ann\nO left\nB-LOC Oslo\n\nB-PER Bob\nO stayed\n",
    "numbered": "1 Ann N B-PER\n2 left V O\n3 Oslo N B-LOC\n\n1 Bob N B-PER\n2 stayed V O\n",
    "slashes": "Ann/B-PER left/O Oslo/B-LOC\nBob/B-PER stayed/O\n",
    "a sentence a row": "Ann left Oslo\tB-PER O B-LOC\nBob stayed\tB-PER O\n",
    "csv with sentence numbers": "Sentence #,Word,POS,Tag\nSentence: 1,Ann,N,B-PER\n,left,V,O\n"
    ",Oslo,N,B-LOC\nSentence: 2,Bob,N,B-PER\n,stayed,V,O\n",
    "csv with empty rows": CLEAN.replace(" ", ",").replace("\n\n", "\n,\n"),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_corpus(read, spelling):
    corpus = read(SPELLINGS[spelling], "tag")
    assert (list(corpus.tokens), list(corpus.tags)) == (TOKENS, TAGS)
    assert corpus.digest() == read(CLEAN, "tag").digest()


def test_the_description_says_what_was_understood(read):
    description = read(CLEAN, "tag").description
    for fact in ["CoNLL columns", "tags in column 2", "2 examples", "3 BIO tags", "Ann/B-PER"]:
        assert fact in description


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_hash_tokens_are_not_comments(read, gap):
    text = "# a real comment\n# O\n#topic B-TAG\nis O\n\n#other HT\n# SYM\nok O\n\n# B-NUM\n1 I-NUM"
    corpus = read(text.replace(" ", gap).replace(f"#{gap}a{gap}real{gap}", "# a real "), "tag")
    assert list(corpus.tokens) == [["#", "#topic", "is"], ["#other", "#", "ok"], ["#", "1"]]


def test_unusual_tokens_stay_as_they_are(read):
    tokens = ["New York", "a\xa0b", "\u3000", '"', "<unk>", "=1+1", "x\u2028y", "_"]
    assert read("".join(f"{token}\tO\n" for token in tokens), "tag").tokens[0] == tokens
    assert read("北 B-LOC\n  O\n京 B-LOC\n", "tag").tokens[0] == ["北", " ", "京"]


def test_plain_tags_in_the_first_column_are_never_taken_for_words(read):
    assert read("DET the\nNOUN cat\n", "tag").tags[0] == ["DET", "NOUN"]
    unclear = "det the\nnoun cat\nnoun dog\n"
    with pytest.raises(UserError, match="--target-column"):
        read(unclear, "tag")
    chosen = read(unclear, "tag", target_column="1")
    assert chosen.tags[0] == ["det", "noun", "noun"]
    assert read("noun cow\n", "tag", like=chosen.style).tags[0] == ["noun"]


def test_a_column_is_chosen_by_number(read):
    assert read("the DT B-NP\ncat NN I-NP\n", "tag", target_column="2").tags[0] == ["DT", "NN"]
    with pytest.raises(UserError, match="--target-column 4 is no column"):
        read("the DT B-NP\n", "tag", target_column="4")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no examples"),
        ("\n \n", "no examples"),
        (CLEAN.replace("stayed O", "stayed"), r"data\.txt, line 6: 1 columns"),
        (CLEAN.replace(" ", "\t").replace("stayed\tO", "New York\t"), "line 6"),
        ("just\nwords\n", "in no format that holds tokens and tags"),
        ("a/X b/Y c\n", "line 1: 'c' is not token/TAG"),
        ("a O\n" * (MAX_SEQUENCE_LENGTH + 1), "the limit is 50,000"),
        ("a b c\tO O O\nd e\tO O\nf g h\tO O\n", "line 3: 3 tokens but 2 tags"),
    ],
    ids=range(8),
)
def test_broken_files_name_line_and_cause(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text, "tag")


def conllu(*rows):
    return "# text = x\n" + "".join("\t".join([*row, *"_" * 5]) + "\n" for row in rows)


def test_conllu_tags_only_syntactic_words(read):
    text = conllu(
        ("1-2", "don't", "_", "_", "_"),
        ("1", "do", "do", "AUX", "VB"),
        ("2", "n't", "not", "PART", "RB"),
        ("2.1", "go", "go", "VERB", "VB"),
        ("3", "_", "_", "SYM", "NFP"),
        ("4", "10 000", "_", "NUM", "CD"),
    )
    corpus = read(text, "tag")
    assert corpus.tokens[0] == ["do", "n't", "_", "10 000"]
    assert corpus.tags[0] == ["AUX", "PART", "SYM", "NUM"]
    assert read(text, "tag", target_column="xpos").tags[0] == ["VB", "RB", "NFP", "CD"]
    with pytest.raises(UserError, match="no word has a tag in DEPREL"):
        read(text, "tag", target_column="deprel")
    with pytest.raises(UserError, match="line 8: CoNLL-U has 10 columns"):
        read(text + "5\tcut", "tag", "a.conllu")
    with pytest.raises(UserError, match="has no labels, which --task classify needs"):
        read(text, "classify")


def test_segmented_text_becomes_tagged_characters(read):
    corpus = read("我  喜欢\u3000图书馆 。\n\n2004 年 到 了\n", "tag")
    assert corpus.tokens[0] == list("我喜欢图书馆。")
    assert list(corpus.tags) == [list("SBEBMES"), list("BMMESSS")]
    assert corpus.style.segmentation
    assert corpus.style.split("我 到了") == ["我", "到", "了"]


def test_chinese_words_need_a_segmenter_and_characters_do_not(read):
    assert read("我们 PRON\n喜欢 VERB\n书 NOUN\n", "tag").style.needs_segmenter
    style = read("北 B-地名\n京 E-地名\n好 O\n", "tag").style
    assert (style.inputs, style.needs_segmenter, style.segmentation) == ("characters", False, False)


def test_slot_folders(tmp_path):
    files = {"seq.in": "fly  to Rome \nhi\n", "seq.out": "O O B-to \nO\n", "label": "go\ngreet\n\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    corpus = read_corpus(tmp_path, "tag")
    assert (corpus.tokens[0], corpus.tags[0]) == (["fly", "to", "Rome"], ["O", "O", "B-to"])
    assert (
        corpus.labels.flat() == read_corpus(tmp_path, "classify").labels.flat() == ["go", "greet"]
    )

    (tmp_path / "seq.out").write_text("O O B-to\n", encoding="utf-8")
    with pytest.raises(UserError, match=r"seq\.out ends after line 1"):
        read_corpus(tmp_path, "tag")
    (tmp_path / "seq.out").write_text("O O B-to\nO O\n", encoding="utf-8")
    with pytest.raises(UserError, match="line 2: 1 tokens but 2 tags"):
        read_corpus(tmp_path, "tag")


def test_conlleval_files():
    lines = ["-DOCSTART- O O", "", "Ann B-PER\tB-LOC", "# O\tO", "-X- O O", "ran O\tO"]
    assert read_predictions("f", lines) == ([["B-PER", "O"], ["O"]], [["B-LOC", "O"], ["O"]])
    with pytest.raises(UserError, match="share no tag"):
        read_predictions("f", CLEAN.split("\n"))


@pytest.mark.parametrize(
    ("tags", "options"),
    [
        ("PER-B PER-I O LOC-B", {}),
        ("PER_B PER_I O LOC_B", {}),
        ("b-PER i-PER o b-LOC", {}),
        ("PER PER O LOC", {}),
        ("1 2 0 3", {"tag_names": "O,B-PER,I-PER,B-LOC"}),
    ],
)
def test_tags_spelled_otherwise(read, tags, options):
    text = "".join(map("{} {}\n".format, ["Ann", "Lee", "left", "Oslo"], tags.split()))
    assert read(text, "tag", **options).tags[0] == ["B-PER", "I-PER", "O", "B-LOC"]
    assert read(text, "tag", verbatim=True).tags[0] == tags.split()


def test_parts_of_speech_with_a_rare_o_mark_no_spans(read):
    text = "we/O saw/V the/D big/A red/A bus/N\n"
    assert read(text, "tag").tags[0] == list("OVDAAN")


def test_numbered_tags_need_their_names(read):
    text = '{"tokens": ["to", "Rome"], "tags": [0, 3]}'
    with pytest.raises(UserError, match="--tag-names"):
        read(text, "tag")
    with pytest.raises(UserError, match=r"line 1: --tag-names has 2 names.*none for 3"):
        read(text, "tag", tag_names="O,B-X")


@pytest.mark.parametrize("last", ["O O O", "O B-LOC O", "1 0 1", "_ _ NoSpace"])
def test_a_last_column_that_may_not_be_the_tags_is_asked_about(read, last):
    text = "Bank B-ORG {}\nOslo I-ORG {}\nRome B-LOC {}\n".format(*last.split())
    with pytest.raises(UserError, match=r"column 2 and column 3.*--target-column"):
        read(text, "tag")


def test_entities_after_chunks_are_the_tags(read):
    assert read("Ann N B-NP B-PER\nleft V B-VP O\n", "tag").tags[0] == ["B-PER", "O"]


@pytest.mark.parametrize(
    ("text", "tokens", "tags"),
    [
        ("New_York_NP left_V\n", "New_York left", "NP V"),
        ("19980101-01-001-001/m  [杭州/ns  机场/n]ns  [/w\n", "杭州 机场 [", "ns n w"),
        ("到达/o 杭州/ns 成都/ns\n", "到 达 杭 州 成 都", "O O B-ns I-ns B-ns I-ns"),
        ("到 杭州\tO B-L I-L\n", "到 杭 州", "O B-L I-L"),
        ("text_a\tlabel\n杭\x02州\tB-L\x02I-L\n", "杭 州", "B-L I-L"),
    ],
)
def test_a_sentence_on_each_line(read, text, tokens, tags):
    corpus = read(text, "tag")
    assert (corpus.tokens[0], corpus.tags[0]) == (tokens.split(), tags.split())


def test_columns_with_no_blank_lines_are_cut_at_full_stops(read):
    corpus = read("Dr. B-PER\nLee I-PER\nleft O\n. O\n" * 3, "tag")
    assert list(corpus.tokens) == [["Dr.", "Lee", "left", "."]] * 3


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("word,pos,tag\nAnn,N,B-PER\nleft,V,O\n", "pos"),
        ('{"tokens": ["Ann", "left"], "pos": ["N", "V"], "tags": ["B-PER", "O"]}', "pos"),
        (conllu(("1", "Ann", "_", "NOUN", "N"), ("2", "left", "_", "VERB", "V")), "xpos"),
    ],
)
def test_further_columns_are_features(read, text, column):
    assert [list(each) for each in read(text, "tag", feature_columns=column).features] == [
        [["N", "V"]]
    ]


@pytest.mark.parametrize(
    "text", ["今天的天气实在是很不错 我们一起去公园散步吧\n" * 3, "one\ntwo\n"]
)
def test_no_format_takes_whatever_is_left(read, text):
    with pytest.raises(UserError, match="--"):
        read(text, "tag")


@pytest.mark.parametrize("tag", ["B_PER", "PER_B", "B-PER"])
def test_an_underscore_may_be_in_the_tag_and_the_word(read, tag):
    corpus = read(f"Ann_{tag} met_O a_b_O Bo_Li_{tag}\n", "tag")
    assert corpus.tokens[0] == ["Ann", "met", "a_b", "Bo_Li"]
    assert corpus.tags[0][0] in ("B_PER", "B-PER")


def test_files_are_joined_in_the_first_ones_spelling(tmp_path):
    for name, tag in zip("abc", ["B-PER", "B_PER", "b-per"], strict=True):
        (tmp_path / name).write_bytes(f"Ann {tag}\nleft O\n\nBob {tag}\nran O\n".encode())
    assert read_corpus([tmp_path / name for name in "abc"], "tag").tags.symbols == ["B-PER", "O"]
