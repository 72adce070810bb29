"""Entities by character offsets, as annotation tools export them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import read_corpus

from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.errors import UserError

TEXT = "Ann Lee left Oslo."
TRIPLES = [[0, 7, "PER"], [13, 17, "LOC"]]
TAGGED = (["Ann", "Lee", "left", "Oslo", "."], ["B-PER", "I-PER", "O", "B-LOC", "O"])


def keyed(*keys):
    return [dict(zip(keys, triple, strict=True)) for triple in TRIPLES]


def studio(*annotations):
    return {"data": {"text": TEXT}, "annotations": list(annotations)}


RESULT = [
    {"from_name": "label", "value": {"start": a, "end": b, "text": TEXT[a:b], "labels": [kind]}}
    for a, b, kind in TRIPLES
]
PRODIGY = {"text": TEXT, "tokens": [{"text": "Ann"}], "spans": keyed("start", "end", "label")}
EXPORTS = {
    "doccano": [{"id": 1, "text": TEXT, "label": TRIPLES, "Comments": []}],
    "older doccano": [{"data": TEXT, "entities": keyed("start_offset", "end_offset", "label")}],
    "prodigy": [PRODIGY | {"answer": answer} for answer in ("reject", "accept", "ignore")],
    "spacy pairs": [[TEXT, {"entities": TRIPLES}]],
    "spacy documents": [{"text": TEXT, "ents": keyed("start", "end", "label")}],
    "cluener": [
        {"text": TEXT, "label": {"PER": {"Ann Lee": [[0, 6]]}, "LOC": {"Oslo": [[13, 16]]}}}
    ],
    "label studio": [
        studio(),
        studio({"result": [*RESULT, {"type": "relation"}]}, {"was_cancelled": True, "result": []}),
    ],
}
LAYOUTS = {
    "lines": lambda records: "\n".join(map(json.dumps, records)),
    "a list": json.dumps,
    "wrapped": lambda records: json.dumps({"classes": ["PER"], "all": records}, indent=1),
}


def first(corpus):
    return corpus.tokens[0], corpus.tags[0]


def of(text, *entities, offsets=None):
    return read_corpus([(text, list(entities))], "tag", ReadOptions(offsets=offsets))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("tool", EXPORTS)
def test_every_tools_export(read, tool, layout):
    corpus = read("\ufeff" + LAYOUTS[layout](EXPORTS[tool]), "tag", "a.json")
    assert (len(corpus), first(corpus), corpus.labels) == (1, TAGGED, None)


def test_entities_in_a_cell(read):
    assert first(read(f'text,label\n{TEXT},"{TRIPLES}"\n', "tag", "a.csv")) == TAGGED


def test_an_export_may_be_one_very_long_line(read):
    records = [{"text": TEXT, "label": TRIPLES, "note": "x" * 600_000}] * 2
    assert len(read(json.dumps(records), "tag", "a.json")) == 2


def test_label_studio_choices_are_labels(read):
    tasks = [studio({"result": [{"from_name": "a", "value": {"choices": [c]}}]}) for c in "xy"]
    assert read(json.dumps(tasks), "classify", "a.json").labels.flat() == ["x", "y"]


@pytest.mark.parametrize(
    "text",
    [
        "## intent:no\n- to [New York](city:NYC) now <!-- why -->\n## synonym:NYC\n- big apple\n",
        'nlu:\n- intent: no\n  examples: |\n    - to [New York]{"entity": "city"} now\n'
        "- lookup: city\n  examples: |\n    - Oslo\n",
        "nlu:\n- intent: no\n  examples:\n  - text: |\n      to [New York](city) now\n",
        '{"rasa_nlu_data": {"common_examples": [{"text": "to New York now", "intent": "no", '
        '"entities": [{"start": 3, "end": 11, "value": "NYC", "entity": "city"}]}], '
        '"entity_synonyms": [{"value": "NYC"}, {"value": "LA"}]}}',
    ],
)
def test_rasa(read, text):
    corpus = read(text, "tag")
    assert list(corpus.tags) == [["O", "B-city", "I-city", "O"]]
    assert corpus.labels.flat() == read(text, "classify").labels.flat() == ["no"]


@pytest.mark.parametrize(("start", "end", "shift"), [("", "\n", 0), ("\ufeff", "\r\n", 2)])
def test_brat(tmp_path, start, end, shift):
    (tmp_path / "a.txt").write_bytes(f"{start}Hi{end}to Oslo{end}".encode())
    notes = f"T1\tLOC {6 + shift} {10 + shift}\tOslo{end}R1\tIn Arg1:T1 Arg2:T1{end}"
    (tmp_path / "a.ann").write_bytes(notes.encode())
    for path in (tmp_path, tmp_path / "a.ann"):
        assert list(read_corpus(path, "tag").tags) == [["O"], ["O", "B-LOC"]]
    (tmp_path / "a.txt").write_bytes(b"Hello there\nto Oslo")
    with pytest.raises(UserError, match=r"a\.ann: the offsets .* do not give 'Oslo'"):
        read_corpus(tmp_path, "tag")


def test_spans_are_trimmed_split_and_kept_apart(capsys):
    corpus = of(
        "the Bank of Oslos head", (3, 12, "X"), (4, 16, "ORG"), (12, 16, "LOC"), (17, 22, "P")
    )
    assert corpus.tokens[0] == ["the", "Bank", "of", "Oslo", "s", "head"]
    assert corpus.tags[0] == ["O", "B-ORG", "I-ORG", "I-ORG", "O", "B-P"]
    notes = capsys.readouterr().err
    assert "overlap a longer one (example 1), 2 in all" in notes
    assert "an entity's edge (example 1), 1 in all" in notes
    with pytest.raises(UserError, match="example 1: the offsets 2 to 9 are not within"):
        of("a b c", (2, 9, "X"))


@pytest.mark.parametrize("shift", [0, 2])
def test_an_emoji_counts_once_or_twice(shift):
    english = of("😀😀 to Oslo today", (6 + shift, 10 + shift, "LOC"))
    assert english.tags[0] == ["O", "O", "O", "B-LOC", "O"]
    chinese = of(
        "😀😀到杭州去了", {"start": 3 + shift, "end": 5 + shift, "type": "L", "text": "杭州"}
    )
    assert chinese.tags[0] == ["O", "O", "O", "B-L", "I-L", "O", "O"]


def test_long_documents_are_cut_but_never_within_an_entity():
    text = "We saw Wham! Live there. " * 9
    corpus = of(text, *((7 + 25 * i, 17 + 25 * i, "ACT") for i in range(9)))
    assert list(corpus.tags) == [["O", "O", "B-ACT", "I-ACT", "I-ACT", "O", "O"]] * 9
    assert len(of("One. Two.", (0, 3, "N"))) == 1


@given(st.text("ab 好.\n'é-", min_size=1, max_size=150).filter(str.strip), st.data())
def test_spans_mark_just_the_characters_that_were_annotated(text, data):
    edges = sorted(data.draw(st.lists(st.integers(0, len(text)), min_size=2, max_size=8)))
    entities = [(a, b, "X") for a, b in zip(edges[::2], edges[1::2], strict=False)]
    corpus, marked = of(text, *entities, offsets="characters"), []
    for token, tag in zip(corpus.tokens.flat(), corpus.tags.flat(), strict=True):
        marked += [""] * (tag == "B-X")
        if tag != "O":
            marked[-1] += token
    assert marked == list(filter(None, ("".join(text[a:b].split()) for a, b, _ in entities)))


def test_files_in_different_schemes_are_joined_as_bio(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"to O\nNew B-LOC\nYork E-LOC\n\nOslo S-LOC\n")
    (tmp_path / "b.jsonl").write_bytes(json.dumps(EXPORTS["doccano"][0]).encode())
    corpus = read_corpus([tmp_path / "a.txt", str(tmp_path / "b.jsonl")], "tag")
    assert list(corpus.tags) == [["O", "B-LOC", "I-LOC"], ["B-LOC"], TAGGED[1]]
    (tmp_path / "a.txt").write_bytes(b"to ADP\nOslo NOUN\n")
    with pytest.raises(UserError, match="mark spans and some not"):
        read_corpus([tmp_path / "a.txt", tmp_path / "b.jsonl"], "tag")
    with pytest.raises(UserError, match="--feature-columns needs"):
        read_corpus(tmp_path / "b.jsonl", "tag", ReadOptions(feature_columns="id"))


def test_brat_fragments_are_held_to_their_text(tmp_path):
    (tmp_path / "a.txt").write_bytes("😀 hi\r\nto New\r\nYork now\r\n".encode())
    (tmp_path / "a.ann").write_bytes(b"T1\tLOC 9 12;14 18\tNew York\n")
    assert list(read_corpus(tmp_path, "tag").tags)[1:] == [["O", "B-LOC"], ["B-LOC", "O"]]
    (tmp_path / "a.ann").write_bytes(b"T1\tLOC 9 12;19 22\tNew York\n")
    with pytest.raises(UserError, match="do not give"):
        read_corpus(tmp_path, "tag")


@pytest.mark.parametrize(
    ("text", "places", "offsets", "marked"),
    [
        (TEXT, [(0, 2), (13, 16)], "inclusive", ["Ann", "Oslo"]),
        ("Hi\r\nto Rome\r\nor Oslo", [(6, 10), (14, 18)], "crlf-as-one", ["Rome", "Oslo"]),
        ("😀去了杭州玩", [(4, 6)], "utf-16", ["杭", "州"]),
        ("😀去了杭州玩", [(3, 5)], "characters", ["杭", "州"]),
    ],
)
def test_doubtful_offsets_are_asked_about(text, places, offsets, marked):
    entities = [(*place, "X") for place in places]
    with pytest.raises(UserError, match=f"--offsets {offsets}"):
        of(text, *entities)
    corpus = of(text, *entities, offsets=offsets)
    pairs = zip(corpus.tokens.flat(), corpus.tags.flat(), strict=True)
    assert [token for token, tag in pairs if tag != "O"] == marked


def test_one_text_shows_how_the_whole_file_counts_an_emoji():
    corpus = read_corpus([("😀去杭州玩", [(3, 5, "L")]), ("😀去杭州", [(3, 5, "L")])], "tag")
    assert corpus.tags[0] == ["O", "O", "B-L", "I-L", "O"]


def test_offsets_beside_tokens_count_tokens(read):
    record = {"text": TEXT, "tokens": TAGGED[0], "entities": [[0, 2, "PER"], [3, 5, "LOC"]]}
    with pytest.raises(UserError, match=r"count tokens.*--input-column"):
        read(json.dumps(record), "tag", "a.json")
    corpus = read(json.dumps(record), "tag", "a.json", input_column="tokens")
    assert corpus.tags[0] == ["B-PER", "I-PER", "O", "B-LOC", "I-LOC"]
    with pytest.raises(UserError, match="--offsets inclusive"):
        of(TAGGED[0], (0, 1, "PER"), (3, 3, "LOC"))
    assert first(of(TAGGED[0], (0, 1, "PER"), (3, 3, "LOC"), offsets="inclusive")) == TAGGED


def test_a_null_among_examples_is_counted(read, capsys):
    whole = {"annotations": [*EXPORTS["spacy pairs"], None]}
    assert first(read(json.dumps(whole), "tag", "a.json")) == TAGGED
    assert "are null (example 2)" in capsys.readouterr().err
