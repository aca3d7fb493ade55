"""Labeling the pools with the Lesk annotator."""

import logging

import numpy as np

from wsdgpu.core.errors import WsdError
from wsdgpu.lexicon.lesk import Lesk
from wsdgpu.text.words import Word
from wsdgpu.training.filters import NO_SENSE, Proposals
from wsdgpu.training.pools import Pools


def lesk_proposals(lesk: Lesk, words: list[Word], pools: Pools) -> Proposals:
    """Choose among the senses that a word's labeled examples have, and that WordNet or the dictionary describes."""
    candidates = [lesk.candidates(word.name, word.lemma, word.pos, word.senses) for word in words]
    unknown = [word for word, known in zip(words, candidates, strict=True) if not known]
    if len(unknown) == len(words):
        raise WsdError(
            f"the Lesk annotator needs glosses, but senses such as {words[0].senses[0]!r} of {words[0].name} "
            "are not WordNet keys. Describe them in a table of word, sense and gloss, and give it with --dictionary"
        )
    if unknown:
        logging.getLogger(__name__).warning(
            "No sense has a gloss for %d of the words, such as %s, so nothing is added to them; see --dictionary",
            *(len(unknown), unknown[0].name),
        )

    def propose(at: int) -> Proposals:
        examples = pools.examples[pools.first_example[at] : pools.first_example[at + 1]]
        if not candidates[at] or not len(examples):
            return Proposals(np.full(len(examples), NO_SENSE), np.zeros(len(examples), np.float32))
        ranking = lesk.rank(candidates[at], lesk.context_of_examples(examples))
        places = np.array([words[at].senses.index(candidate.sense) for candidate in candidates[at]])
        return Proposals(places[ranking.order[:, 0]], ranking.shares[:, 0])

    return Proposals(*map(np.concatenate, zip(*lesk.device.map(propose, range(len(words))), strict=True)))
