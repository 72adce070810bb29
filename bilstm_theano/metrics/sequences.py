"""Scores for output sequences, where an input may have several references."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np

from bilstm_theano.metrics.scores import Measure, Scores, percent

Symbols = Sequence[str]

# Outputs with more characters than this rarely match exactly, so BLEU ranks them instead.
_SENTENCE_LENGTH = 30
# Thai, Lao, Tibetan, Myanmar, Khmer and kana, which sacrebleu's rule for Chinese leaves in runs.
_NOT_CHINESE = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\uff66-\uff9f]")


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
    from rapidfuzz.distance import Levenshtein
    from sacrebleu.metrics import BLEU, CHRF

    closest = [
        min((Levenshtein.distance(reference, output), len(reference)) for reference in group)
        for group, output in zip(references, outputs, strict=True)
    ]
    errors = np.array([(edits > 0, 1, edits, size) for edits, size in closest], float)
    measures = [Measure(errors, _error_rates)]

    reference_texts = reference_texts or [list(map(" ".join, group)) for group in references]
    output_texts = output_texts or list(map(" ".join, outputs))
    streams = list(zip_longest(*reference_texts))  # sacrebleu takes None for "no such reference"
    bleu = BLEU(tokenize=_tokenizer(reference_texts, unspaced), force=True)
    for name, metric in {"bleu": bleu, "chrf": CHRF()}.items():
        # The two halves of corpus_score, as sacrebleu's own significance tests call them.
        counts = np.array(metric._extract_corpus_statistics(output_texts, streams), float)
        measures.append(Measure(counts, partial(_by_sacrebleu, name, metric)))
    values = {name: value for measure in measures for name, value in measure.values().items()}
    sequence_error, symbol_error = values["sequence_error_rate"], values["symbol_error_rate"]
    summary = (
        f"sequence error rate {percent(sequence_error)}, symbol error rate {percent(symbol_error)}"
        f", BLEU {percent(values['bleu'])}, chrF {percent(values['chrf'])}\n"
        f"{len(outputs):,} inputs with {sum(map(len, references)):,} references; "
        "errors are counted against the closest one.\n"
        f"BLEU and chrF by sacrebleu ({bleu.get_signature()})."
    )
    characters = sum(len(group[0]) for group in reference_texts) * (3 if unspaced else 1)
    are_sentences = characters > _SENTENCE_LENGTH * len(outputs)
    main = values["bleu"] if are_sentences else 1 - (sequence_error + symbol_error) / 2
    return Scores(values, main, summary, tuple(measures))


def _error_rates(totals: np.ndarray) -> dict[str, float]:
    wrong, inputs, edits, symbols = totals
    return {"sequence_error_rate": wrong / inputs, "symbol_error_rate": edits / max(symbols, 1)}


def _by_sacrebleu(name: str, metric: Any, totals: np.ndarray) -> dict[str, float]:
    return {name: metric._compute_score_from_stats(totals.astype(int).tolist()).score / 100}


def _tokenizer(references: Sequence[Sequence[str]], unspaced: bool) -> str:
    """Chinese keeps its usual rule despite a stray kana."""
    text = "".join(group[0] for group in references)
    if 20 * len(_NOT_CHINESE.findall(text)) > len(text):
        return "char"
    return "zh" if unspaced else "13a"
