"""Pretrained models with random weights, made on the spot in the hub's layout."""

import json
import string

import numpy as np
import pytest
from safetensors.numpy import save_file

PIECES = [
    *["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "leave", "arrive", "to", "##day", "台", "北"],
    *string.ascii_lowercase + "[]",
    *(f"##{letter}" for letter in string.ascii_lowercase),
]


def tokenizer():
    tokenizers = pytest.importorskip("tokenizers")
    template = [{"SpecialToken": {"id": name, "type_id": 0}} for name in ("[CLS]", "[SEP]")]
    template.insert(1, {"Sequence": {"id": "A", "type_id": 0}})
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    rules = {
        "version": "1.0",
        "added_tokens": [
            {"id": i, "content": name, "special": True, **flags}
            for i, name in enumerate(PIECES[:5])
        ],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "lowercase": False,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": template,
            "pair": [*template, {"Sequence": {"id": "B", "type_id": 1}}],
            "special_tokens": {
                name: {"id": name, "ids": [PIECES.index(name)], "tokens": [name]}
                for name in ("[CLS]", "[SEP]")
            },
        },
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {piece: i for i, piece in enumerate(PIECES)},
        },
    }
    assert tokenizers.Tokenizer.from_str(json.dumps(rules))
    return json.dumps(rules)


def table_only(folder, dtype=np.float32):
    """Enough for --vectors, and made without PyTorch."""
    folder.mkdir()
    (folder / "tokenizer.json").write_text(tokenizer(), encoding="utf-8")
    (folder / "config.json").write_text("{}", encoding="utf-8")
    rng = np.random.default_rng(0)
    arrays = {
        "bert.embeddings.position_embeddings.weight": rng.normal(size=(512, 12)).astype(dtype),
        "bert.embeddings.word_embeddings.weight": rng.normal(size=(len(PIECES), 12)).astype(dtype),
    }
    save_file(arrays, folder / "model.safetensors")
    return folder


def bert(folder, seed=0):
    """Its 26 positions make windows of 22 pieces."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(seed)
    config = transformers.BertConfig(
        vocab_size=len(PIECES), hidden_size=16, num_hidden_layers=4, num_attention_heads=2,
        intermediate_size=32, max_position_embeddings=26, initializer_range=0.2,
    )  # fmt: skip
    transformers.BertModel(config).save_pretrained(folder)
    (folder / "tokenizer.json").write_text(tokenizer(), encoding="utf-8")
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false}', encoding="utf-8")
    return folder
