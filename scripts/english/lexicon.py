"""The table of word forms: what tags each may take, and its lemma as a noun, a verb and an adjective."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from scripts.english.treebank import Treebank
from wsdgpu.core.schemas import POS_OF_TYPE
from wsdgpu.text.inflection import regular_forms
from wsdgpu_kernels.text import tagger
from wsdgpu_kernels.text.tagset import IN, UNTAGGED

FILES = {"n": "noun", "v": "verb", "a": "adj"}
CONTRACTIONS = {"'m": "be", "'re": "be", "'s": "be", "'ve": "have", "'d": "have"}
# Rarer words would teach the tagger to trust a tag set that it will not have for new text.
WELL_KNOWN = 12


def tagged_counts(wordnet: Path) -> dict[str, dict[str, int]]:
    """How often SemCor has each one-word lemma in each of its parts of speech."""
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for line in (wordnet / "index.sense").read_text().splitlines():
        key, _, _, count = line.split()
        lemma, _, rest = key.partition("%")
        pos = POS_OF_TYPE[rest[0]]
        if lemma.isalpha():
            counts[lemma][pos] = counts[lemma].get(pos, 0) + int(count)
    return dict(counts)


def lemmas_by_form(wordnet: Path, counts: dict[str, dict[str, int]], pos: str) -> dict[str, str]:
    """The lemma of each inflected form in one part of speech. Of several, the commonest stays."""
    irregular = defaultdict(list)
    for line in (wordnet / f"{FILES[pos]}.exc").read_text().splitlines():
        form, *lemmas = line.split()
        for lemma in lemmas:
            if form.isalpha() and pos in counts.get(lemma, ()):
                irregular[lemma].append(form)
    claims = defaultdict(list)
    for lemma, uses in counts.items():
        if pos in uses:
            for form in irregular[lemma]:
                claims[form].append((True, uses[pos], lemma))
            for form in regular_forms(lemma, pos):
                # "seed" is a verb of its own, and no form of "see", which has irregular ones.
                if not (form.endswith("ed") and "v" in counts.get(form, ()) and irregular[lemma] and pos == "v"):
                    is_likely = pos == "n" or not irregular[lemma]
                    claims[form].append((is_likely, uses[pos], lemma))
    return {form: max(claimed)[2] for form, claimed in claims.items()}


def well_known_forms(treebank: Treebank) -> dict[str, Counter[int]]:
    """How often each form that the treebank often has in lower case takes each tag."""
    seen: dict[str, Counter[int]] = defaultdict(Counter)
    for form, tag in zip(treebank.forms, treebank.gold.tag.tolist(), strict=True):
        if form == form.lower() and tag:
            seen[form.replace("’", "'")][tag] += 1
    frequent = {form: tags for form, tags in seen.items() if tags.total() >= WELL_KNOWN}
    # Forms with a final period, and most runs of punctuation, hash as a plainer form does.
    return {form: tags for form, tags in frequent.items() if form[-1].isalnum() or len(form) == 1}


def word_class(readings: dict[str, int], tags: Counter[int] | None) -> object:
    """What the tagger is told of a form: its usual tags in the treebank, or else its readings in WordNet."""
    if tags:
        return tuple(tag for tag, count in tags.most_common(3) if count >= 0.05 * tags.total())
    likeliest = max(sorted(readings), key=readings.__getitem__) if any(readings.values()) else ""
    return tuple(sorted(readings)), likeliest


def only_tag(readings: dict[str, int], tags: Counter[int] | None) -> int:
    """The tag that a form always has, or UNTAGGED if the tagger must choose."""
    if not tags:
        return UNTAGGED
    tag, count = tags.most_common(1)[0]
    is_function_word = tag >= IN
    is_sure = count >= 0.99 * tags.total() and (is_function_word or len(readings) == 1 or count >= 100)
    return tag if is_sure else UNTAGGED


def build_lexicon(wordnet: Path, treebank: Treebank) -> tuple[list[str], np.ndarray]:
    """Return the sorted forms, and a row of `Lexicon.entries` for each."""
    counts = tagged_counts(wordnet)
    lemmas = {pos: lemmas_by_form(wordnet, counts, pos) for pos in FILES}
    lemmas["v"] |= CONTRACTIONS
    lemmas["n"] |= {"men": "man", "women": "woman"}
    well_known = well_known_forms(treebank)
    forms = ["\0", *sorted({*counts, *well_known}.union(*lemmas.values()))]
    number = {form: place for place, form in enumerate(forms)}
    entries = np.zeros((len(forms), 5), np.int32)
    classes: dict[object, int] = {None: 0}
    for place, form in enumerate(forms[1:], 1):
        # A reading is a part of speech, followed for an inflected form by a letter for its ending.
        readings = dict(counts.get(form, {}))
        ending = "g" if form.endswith("ing") else "s" if form.endswith("s") else "d"
        for column, pos in enumerate(FILES, tagger.NOUN_LEMMA):
            lemma = lemmas[pos].get(form, form)
            if lemma != form:
                is_also_base_verb = pos == "v" and "v" in readings
                entries[place, column] = -number[lemma] if is_also_base_verb else number[lemma]
                readings[pos + ending] = counts[lemma][pos]
        tags = well_known.get(form)
        entries[place, tagger.ONLY_TAG] = only_tag(readings, tags)
        entries[place, tagger.WORD_CLASS] = classes.setdefault(word_class(readings, tags), len(classes))
    return forms, entries


def stored_lexicon(forms: list[str], entries: np.ndarray) -> dict[str, np.ndarray]:
    """The arrays that `wsdgpu.text.lexicon` reads."""
    stored = np.abs(entries)
    lemmas = stored[:, tagger.NOUN_LEMMA :]
    lemmas -= (lemmas != 0) * np.arange(len(forms), dtype=np.int32)[:, None]
    return {
        "form_bytes": np.frombuffer("".join(forms).encode(), np.uint8),
        "form_lengths": np.array([len(form.encode()) for form in forms], np.uint8),
        "entries": np.ascontiguousarray(stored.T),
        "is_base_verb": (entries[:, tagger.VERB_LEMMA] < 0).astype(np.int8),
    }
