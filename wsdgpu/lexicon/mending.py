"""Making tokens look as WordNet's entries do, before they are tagged.

An address becomes one token, which no entry matches. So does a word that a hyphen breaks, as at the end of a line or
in "re-read". Accents are left out of hashes, since WordNet has none.
"""

from dataclasses import replace

import numpy as np

from wsdgpu.core.arrays import strings
from wsdgpu.core.device import Array
from wsdgpu.text.tokenizer import TextBatch, Tokenizer
from wsdgpu_kernels.lexicon import mending
from wsdgpu_kernels.lexicon.lexemes import Lexemes
from wsdgpu_kernels.text.annotated import Tokens
from wsdgpu_kernels.text.spelling import Spellings

# What follows the period in the names of common domains and files. Words such as "in", "it" and "to" are left out, as
# they more often begin a sentence whose space was forgotten.
ENDINGS = """
com org net edu gov mil int info biz io co uk de fr eu ca au nl ch ru cn jp
html htm php asp aspx pdf txt doc docx xls xlsx ppt pptx csv tsv json xml jpg jpeg png gif mp3 mp4 zip gz exe py js md
"""
# In UTF-8 these bytes begin the Latin letters with accents, and the accents that follow a letter.
FIRST_ACCENT_BYTE, LAST_ACCENT_BYTE = 0xC3, 0xCD
SUFFIX_BITS = 0xFFFFFFFF


class Mender:
    """Mends the tokens of passages. Several threads may share one."""

    def __init__(self, tokenizer: Tokenizer, lexemes: Lexemes) -> None:
        self._tokenizer = tokenizer
        self._device = tokenizer.device
        self._lexemes = lexemes
        self._endings = tokenizer.spell_whole(strings(["www", *ENDINGS.split()])).word

    def __call__(self, text_batch: TextBatch, kept: Array = None) -> TextBatch:
        """Return untagged passages of the same texts, and leave the given ones as they are.

        Tokens that the input gave are never joined, nor are those at which `kept` is not 0.
        """
        xp = self._device.xp
        accented = self._accented_tokens(text_batch)
        if text_batch.has_lemma is not None:
            word = self._respelled(text_batch, text_batch.start, text_batch.end, text_batch.tokens, accented)
            copies = Tokens(*(column.copy() for column in text_batch.tokens))
            return replace(text_batch, tokens=copies._replace(word=word))
        is_joined = self._joins(text_batch)
        if kept is not None:
            is_joined[1:] *= (kept[1:] | kept[:-1]) == 0
        joined = xp.flatnonzero(is_joined != 0)
        first = xp.flatnonzero(is_joined == 0)
        start = text_batch.start[first]
        end = text_batch.end[first]
        tokens = text_batch.tokens
        spellings = Spellings(tokens.word[first], tokens.affixes[first], tokens.shape[first])

        # A joined token ends as its last piece does.
        grown = xp.searchsorted(first, joined) - 1
        last = xp.concatenate([first[1:], xp.full(1, len(is_joined), np.int64)])[grown] - 1
        end[grown] = text_batch.end[last]
        spellings.affixes[grown] = spellings.affixes[grown] & ~SUFFIX_BITS | tokens.affixes[last] & SUFFIX_BITS
        changed = xp.concatenate([grown, xp.searchsorted(first, accented, side="right") - 1])
        spellings = spellings._replace(word=self._respelled(text_batch, start, end, spellings, changed))
        first_token = xp.searchsorted(first, text_batch.first_token)
        return self._tokenizer.with_sentences(text_batch.texts, start, end, spellings, first_token)

    def _joins(self, text_batch: TextBatch) -> Array:
        """Return 1 for each token that belongs to the one before it."""
        xp = self._device.xp
        count = len(text_batch.start)
        opens_document = xp.zeros(count + 1, np.uint8)
        opens_document[text_batch.first_token] = 1
        is_joined = xp.zeros(count, np.uint8)
        text = text_batch.texts.data, text_batch.start, text_batch.end, text_batch.tokens, opens_document
        tables = self._tokenizer.alphabet, self._lexemes, self._endings
        self._device.run(mending.mark_joins, count, *text, *tables, is_joined)
        return is_joined

    def _accented_tokens(self, text_batch: TextBatch) -> Array:
        xp = self._device.xp
        data = text_batch.texts.data
        places = xp.flatnonzero((data >= FIRST_ACCENT_BYTE) & (data <= LAST_ACCENT_BYTE)).astype(np.int32)
        token = xp.searchsorted(text_batch.start, places, side="right") - 1
        return token[token >= 0]

    def _respelled(
        self, text_batch: TextBatch, start: Array, end: Array, spellings: Spellings | Tokens, chosen: Array
    ) -> Array:
        """Return the hashes of tokens, those of some made anew from their plain spelling."""
        chosen = self._device.xp.unique(chosen)
        word = spellings.word.copy()
        arguments = text_batch.texts.data, start, end, spellings.shape, self._tokenizer.alphabet, word
        self._device.run(mending.respell, len(chosen), chosen, *arguments)
        return word
