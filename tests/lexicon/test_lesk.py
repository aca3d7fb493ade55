import itertools
import random
import re

import pytest

from wordnets import MONEY, SHORE, write_wordnet
from wsdgpu.formats.tables.frames import to_arrow
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, examples_from_table
from wsdgpu.lexicon.dictionary import Entry
from wsdgpu.lexicon.glosses import STOP_WORDS
from wsdgpu.lexicon.lesk import Lesk
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.text.pipeline import ENGLISH, NEUTRAL, Pipeline

RELATIVES = [{"@", "@i"}, {"~", "~i"}, {"#m", "#s", "#p"}, {"%m", "%s", "%p"}, {"="}, {"^"}, {"&"}, {"\\"}]
PAIRS = [*itertools.product(range(9), repeat=2), (9, 9), (9, 0), (0, 9), (9, 10), (10, 9), (0, 10), (10, 0)]


def texts_of(wordnet, place):
    synset = wordnet.synsets[place]
    others = [sorted({other for symbol, other in synset.pointers if symbol in kind}) for kind in RELATIVES]
    texts = [[wordnet.synsets[other].definition for other in some] for some in [[place], *others]]
    return [
        [word for phrase in text for word in [*re.findall(r"\w+", phrase.lower()), None] if word not in STOP_WORDS]
        for text in [*texts, synset.examples, synset.lemmas]
    ]


def slow_overlap(own, other):
    own, other, score = list(own), list(other), 0
    while True:
        length, own_at, other_at = 0, 0, 0
        for j, i in itertools.product(range(len(other)), range(len(own))):
            run = 0
            while own[i + run] is not None and own[i + run] == other[j + run]:
                run += 1
            if run > length:
                length, own_at, other_at = run, i, j
        if not length:
            return score
        own[own_at : own_at + length] = other[other_at : other_at + length] = [None] * length
        score += length**2


def slow_score(wordnet, concept, words, at):
    nearest = sorted(range(len(words)), key=lambda place: (abs(place - at), -place))[1:]
    known = [senses for place in nearest if (senses := wordnet.senses_of(words[place], "nvar"))]

    def relatedness(sense):
        own, other = texts_of(wordnet, concept), texts_of(wordnet, sense.synset)
        return sum(slow_overlap(own[a], other[b]) for a, b in PAIRS)

    return sum(max(map(relatedness, senses)) for senses in known[:4])


def context_of(lesk, texts):
    return lesk.context_of_examples(examples_from_table(to_arrow(texts), DEFAULT_COLUMNS, labeled=False))


@pytest.mark.parametrize("seed", range(4))
def test_scores_match_the_slow_version(cpu, tmp_path, seed):
    rng, vocabulary = random.Random(seed), [f"w{number}" for number in range(3 + 5 * seed)]
    symbols = [*sorted(set().union(*RELATIVES)), "!", "+"]

    def phrase(most):
        return " ".join(rng.choices([*vocabulary, "the", ","], k=rng.randint(0, most)))

    synsets = [
        (
            rng.choice("nvar"),
            " ".join(rng.sample(vocabulary, 2)),
            phrase(9) + f'; "{phrase(5)} w0"' * rng.randint(0, 2),
            [(rng.choice(symbols), rng.randrange(12)) for _ in range(rng.randint(0, 5))],
        )
        for _ in range(12)
    ]
    wordnet = WordNet(write_wordnet(tmp_path, synsets))
    lesk = Lesk(Pipeline(NEUTRAL, cpu), wordnet)
    sides = [(phrase(5), phrase(5)) for _ in range(8)]
    found = lesk.scores(range(5), context_of(lesk, [f"{left} <head>w1</head> {right}" for left, right in sides]))
    expected = [
        [slow_score(wordnet, concept, f"{left} w1 {right}".split(), len(left.split())) for concept in range(5)]
        for left, right in sides
    ]
    assert len(PAIRS) == 88 and found.any() and found.tolist() == expected


@pytest.fixture
def choose(cpu, tmp_path):
    def choose(text, dictionary=()):
        lesk = Lesk(Pipeline(ENGLISH, cpu), WordNet(write_wordnet(tmp_path)), dictionary)
        candidates = lesk.candidates("bank.n", "bank", "n")
        ranking = lesk.rank(candidates, context_of(lesk, [text]))
        assert ranking.shares.sum() == pytest.approx(1)
        return candidates[ranking.order[0, 0]].sense, ranking.has_evidence[0]

    return choose


def test_context_words_go_by_lemma_and_tag_and_ties_by_sense_number(choose):
    assert choose("The rivers left the <head>bank</head>.") == (SHORE, True)
    assert choose("The <head>bank</head> made loans.") == (MONEY, True)
    assert choose("We will cash it at the <head>bank</head>.") == (MONEY, False)


def test_a_dictionarys_gloss_stands_in_for_a_key_and_decides_between_senses_that_share_one(choose):
    dictionary = [
        Entry("bank.n", "keyless", ("gone%1:00:00::",), (), "where water is flowing"),
        Entry("bank.n", "building", (MONEY,), (), "a house"),
        Entry("bank.n", "lender", (MONEY,), (), "it lends money"),
    ]
    assert choose("The rivers left the <head>bank</head>.", dictionary) == ("keyless", True)
    assert choose("The <head>bank</head> made loans.", dictionary) == ("lender", True)
    assert choose("The <head>bank</head>.", dictionary) == ("building", False)
