"""Gold sentences from treebanks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from wsdgpu.formats.annotated.conllu import read_conllu
from wsdgpu.formats.streams.losses import refuse
from wsdgpu.formats.streams.stream import Stream
from wsdgpu.text.given import given_text_batch
from wsdgpu.text.tokenizer import Texts, Tokenizer
from wsdgpu_kernels.text.annotated import Tokens


@dataclass
class Treebank:
    """The tokens of gold sentences, with the start and stop of each sentence."""

    forms: list[str]
    gold: Tokens
    starts: np.ndarray
    stops: np.ndarray

    def blank(self) -> Tokens:
        """Return the same tokens with no annotation."""
        empty = {name: np.zeros_like(getattr(self.gold, name)) for name in ("tag", "head", "relation")}
        return self.gold._replace(lemma=self.gold.word.copy(), **empty)


def read_treebank(tokenizer: Tokenizer, *paths: Path) -> Treebank:
    """Read some CoNLL-U files as one treebank."""
    documents = []
    for path in paths:
        with path.open("rb") as file:
            documents += read_conllu(Stream(str(path), file, "utf-8", refuse), piece_bytes=1 << 30)
    table = pa.concat_tables(documents)
    text_batch = given_text_batch(tokenizer, Texts.from_arrow(tokenizer.device, table["text"]), table["tokens"], "xpos")
    given = table["tokens"].combine_chunks().flatten()
    starts = np.flatnonzero(given.field("opens_sentence").to_numpy(zero_copy_only=False))
    return Treebank(given.field("form").to_pylist(), text_batch.tokens, starts, np.append(starts[1:], len(given)))
