"""Finding every word of a sense index in text."""

import numpy as np

from wsdgpu.core.arrays import lookup_table, offsets_of, runs_of, strings
from wsdgpu.core.device import Array
from wsdgpu.lexicon.sense_index import POS, SenseIndex
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.tokenizer import TextBatch, Texts
from wsdgpu_kernels.core import hashing
from wsdgpu_kernels.lexicon import lexemes
from wsdgpu_kernels.text import matching
from wsdgpu_kernels.text.annotated import Occurrences

AUXILIARIES = ("be", "have", "do", "will", "can")


class Finder:
    def __init__(self, pipeline: Pipeline, index: SenseIndex) -> None:
        self.pipeline, self.device = pipeline, (device := pipeline.device)
        put = device.put
        spaced = np.where(index.lemma_bytes == ord("-"), np.uint8(ord(" ")), index.lemma_bytes)
        text_batch = pipeline.tokenizer.tokenize(Texts(put(spaced), put(offsets_of(index.lemma_lengths))))
        keys = device.xp.empty(len(text_batch.start), np.int64)
        device.run(matching.chain, len(index), text_batch.first_token, text_batch.tokens.word, keys)
        slots, rows = lookup_table(device, keys), device.xp.empty(len(keys), np.int64)
        runs, table = runs_of(device, keys, put([0, len(keys)])), put([0, len(slots)])
        device.run(hashing.find_keys, len(runs.table), runs, hashing.Tables(slots, table), rows)
        row, last = device.get(rows), device.get(text_batch.first_token)[1:] - 1
        words, continues = np.full((len(row), len(POS)), hashing.MISSING, np.int32), np.zeros(len(row), np.uint8)
        # Of two spellings such as "no" and "no.", the commoner and then the shorter is written last, and stays.
        order = np.argsort(index.frequency * np.int64(256) - index.lemma_lengths, kind="stable")
        words[row[last[order]], index.pos[order]] = order
        continues[np.delete(row, last)] = 1
        known = pipeline.tokenizer.spell_whole(strings(["-", *AUXILIARIES])).word
        self._lexemes = lexemes.Lexemes(
            slots, put(words), put(continues), put(index.frequency), known[1:], int(known[0]), pipeline.lexicon
        )

    def find(self, text_batch: TextBatch, taken: Array = None) -> tuple[Occurrences, Array]:
        """Tag and parse all the text. Give the occurrences, none of which holds a `taken` token, and their words."""
        device, xp, count = self.device, self.device.xp, len(text_batch.start)
        self.pipeline.annotate_all(text_batch)
        word, length = xp.empty(count, np.int32), xp.zeros(count, np.uint8)
        taken, starts = xp.zeros(count, np.uint8) if taken is None else taken, text_batch.sentence_start
        text = text_batch.tokens, text_batch.start, text_batch.end
        device.run(lexemes.find_words, len(starts) - 1, starts, *text, self._lexemes, taken, word, length)
        first = xp.flatnonzero(length != 0)
        return text_batch.occurrences(device, first, first + length[first] - 1), word[first].astype(np.int64)
