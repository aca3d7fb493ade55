"""A tiny encoder of random weights."""

import re

import pytest

from wsdgpu import sample


def save_encoder(folder, seed):
    torch, transformers = (
        pytest.importorskip(name, reason="needs the encoder extra") for name in ("torch", "transformers")
    )
    words = sorted(
        set(re.findall(r"\w+|\S", (sample.LABELED.read_text() + sample.UNLABELED.read_text()).lower())) - {"banks"}
    )
    (folder / "vocab.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##s", *words]))
    torch.manual_seed(seed)
    sizes = {"hidden_size": 12, "num_hidden_layers": 6, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.BertModel(
        transformers.BertConfig(vocab_size=len(words) + 6, initializer_range=0.3, **sizes)
    ).save_pretrained(folder)
    transformers.BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
