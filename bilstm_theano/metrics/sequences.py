"""Scores for output sequences, where an input may have several references."""

from collections.abc import Sequence
from itertools import zip_longest

from bilstm_theano.metrics.scores import Scores, percent

Symbols = Sequence[str]

# Outputs with more characters than this rarely match exactly, so BLEU ranks them instead.
_SENTENCE_LENGTH = 30


def edit_distance(first: Symbols, second: Symbols) -> int:
    """The fewest insertions, deletions and substitutions between two sequences."""
    # Myers's bit-parallel form: bit i of `up` or `down` says that a column of the usual table
    # rises or falls at row i. A sentence with 40 references would make the table itself slow.
    matches: dict[str, int] = {}
    for position, symbol in enumerate(first):
        matches[symbol] = matches.get(symbol, 0) | 1 << position
    rows = (1 << len(first)) - 1
    up, down = rows, 0
    for symbol in second:
        match = matches.get(symbol, 0) | down
        diagonal = (((match & up) + up) ^ up) | match
        right_up = (down | ~(diagonal | up)) << 1 | 1
        right_down = (up & diagonal) << 1
        up, down = (right_down | ~(diagonal | right_up)) & rows, right_up & diagonal & rows
    return len(second) + up.bit_count() - down.bit_count()


def score_outputs(
    references: Sequence[Sequence[Symbols]],
    outputs: Sequence[Symbols],
    reference_texts: Sequence[Sequence[str]] | None = None,
    output_texts: Sequence[str] | None = None,
    unspaced: bool = False,
) -> Scores:
    """Error rates against each input's closest reference, and BLEU and chrF against all.

    BLEU and chrF read the texts: references as they were written and outputs joined by
    `TextStyle.join`. Without them, symbols are joined by spaces. `unspaced` is for Chinese.
    """
    from sacrebleu.metrics import BLEU, CHRF

    closest = [
        min((edit_distance(reference, output), len(reference)) for reference in group)
        for group, output in zip(references, outputs, strict=True)
    ]
    sequence_error = sum(edits > 0 for edits, _ in closest) / len(closest)
    symbol_error = sum(edits for edits, _ in closest) / max(sum(size for _, size in closest), 1)

    reference_texts = reference_texts or [list(map(" ".join, group)) for group in references]
    output_texts = output_texts or list(map(" ".join, outputs))
    streams = list(zip_longest(*reference_texts))  # sacrebleu takes None for "no such reference"
    bleu = BLEU(tokenize="zh" if unspaced else "13a", force=True)
    values = {
        "sequence_error_rate": sequence_error,
        "symbol_error_rate": symbol_error,
        "bleu": bleu.corpus_score(output_texts, streams).score / 100,
        "chrf": CHRF().corpus_score(output_texts, streams).score / 100,
    }
    report = (
        f"sequence error rate {percent(sequence_error)}, symbol error rate {percent(symbol_error)}"
        f", BLEU {percent(values['bleu'])}, chrF {percent(values['chrf'])}\n"
        f"{len(outputs):,} inputs with {sum(map(len, references)):,} references; "
        "errors are counted against the closest one.\n"
        f"BLEU and chrF by sacrebleu ({bleu.get_signature()})."
    )
    characters = sum(len(group[0]) for group in reference_texts) * (3 if unspaced else 1)
    are_sentences = characters > _SENTENCE_LENGTH * len(outputs)
    main = values["bleu"] if are_sentences else 1 - (sequence_error + symbol_error) / 2
    return Scores(values, main, report)
