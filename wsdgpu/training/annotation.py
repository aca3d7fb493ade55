"""Labeling the pools with the Lesk annotator."""

import logging

import numpy as np

from wsdgpu.core.errors import WsdError
from wsdgpu.lexicon.lesk import Lesk
from wsdgpu.text.words import Word
from wsdgpu.training.filters import Proposals
from wsdgpu.training.pools import Pools

log = logging.getLogger(__name__)


def lesk_proposals(lesk: Lesk, words: list[Word], pools: Pools) -> Proposals:
    """Return a label for each row of the words' pools.

    Lesk chooses among the senses that a word's labeled examples have, and that WordNet or the dictionary describes.
    A word with no such sense gets no labels, and a warning. Raises WsdError if that is true of every word.
    """
    candidates = [lesk.candidates(word.name, word.lemma, word.pos, word.senses) for word in words]
    unknown = [word for word, known in zip(words, candidates, strict=True) if not known]
    if len(unknown) == len(words):
        raise WsdError(
            f"the Lesk annotator needs glosses, but senses such as {words[0].senses[0]!r} of {words[0].name} "
            "are not WordNet keys. Describe them in a table of word, sense and gloss, and give it with --dictionary"
        )
    if unknown:
        log.warning(
            "No sense has a gloss for %d of the words, such as %s, so nothing is added to them; see --dictionary",
            len(unknown),
            unknown[0].name,
        )

    def propose(at: int) -> Proposals:
        examples = pools.examples[pools.first_example[at] : pools.first_example[at + 1]]
        if not candidates[at] or not len(examples):
            return Proposals.none(len(examples))
        ranking = lesk.rank(candidates[at], lesk.context_of_examples(examples))
        places = np.array([words[at].senses.index(candidate.sense) for candidate in candidates[at]])
        return Proposals(places[ranking.order[:, 0]], ranking.shares[:, 0])

    by_word = list(lesk.device.map(propose, range(len(words))))
    senses = np.concatenate([part.sense for part in by_word])
    confidences = np.concatenate([part.confidence for part in by_word])
    return Proposals(senses, confidences)
