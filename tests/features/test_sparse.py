import numpy as np

from corpora import prose
from plain import forms, tokenized
from wsdgpu.features import sparse
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu_kernels.text.tagset import RELATIONS, TAGS


def plain_features(text_batch, occurrences, row):
    """Section 5.3 of the paper, with tuples for features."""
    tokens, (at, _, start, stop, text_start, text_stop) = text_batch.tokens, (column[row] for column in occurrences)
    found = set()
    for window in (5, 10, 50):
        around = set(range(max(at - window, text_start), min(at + window + 1, text_stop))) - {at}
        found |= {
            (window, tokens.lemma[other]) for other in around if TAGS[tokens.tag[other]][:2] in ("NN", "VB", "JJ")
        }
    words, tags = (
        {step: column[at + step] if start <= at + step < stop else None for step in range(-3, 4)}
        for column in (tokens.word, tokens.tag)
    )
    found |= {("word", *pair) for pair in words.items()} | {("tag", *pair) for pair in tags.items()}
    for first, last in [(-1, 0), (0, 1), (-2, 0), (-1, 1), (0, 2), (-3, 0), (-2, 1), (-1, 2), (0, 3)]:
        found.add(("collocation", first, *(words[step] for step in range(first, last + 1) if step)))
    if forms(text_batch)[at][0].isupper() and at > start:
        found.add(("capitalized",))
    for child in range(start, stop):
        head, relation = child + tokens.head[child], RELATIONS[tokens.relation[child]]
        if head != child and (child == at or (head == at and relation != "other")):
            cases = [
                one
                for one in range(start, child)
                if RELATIONS[tokens.relation[one]] == "case" and one + tokens.head[one] == child
            ]
            role = child == at, relation, tokens.word[cases[-1]] if cases and relation == "oblique" else None
            other = head if child == at else child
            found |= {role, (*role, tokens.tag[other]), ("lemma", child == at, relation, tokens.lemma[other])}
    return found


def rows_of_each(rows):
    """Features as the sets of rows that have them, which needs no names in common."""
    holders = {}
    for number, row in enumerate(rows):
        for feature in row:
            holders.setdefault(feature, []).append(number)
    return sorted(holders.values())


def test_hashed_features_are_the_papers(cpu):
    pipeline = Pipeline(ENGLISH, cpu)
    text_batch = tokenized(pipeline, [prose(1, 14), "Plants", prose(2, 3)])
    every = np.arange(len(text_batch.start))
    occurrences = text_batch.occurrences(cpu, every, every)
    pipeline.annotate(text_batch, occurrences, sparse.REACH)
    keys, counts = sparse.extract(cpu, text_batch, occurrences)
    expected = rows_of_each(plain_features(text_batch, occurrences, row) for row in every)
    assert rows_of_each(keys[row, : counts[row]] for row in every) == expected


def test_columns_are_numbered_within_each_word_with_the_shared_ones_first(cpu):
    rng = np.random.default_rng(0)
    hashes = rng.integers(-(2**63), 2**63, 150)
    rows, first_row = (
        [rng.choice(hashes, rng.integers(0, 12), replace=False) for _ in range(40)],
        np.array([0, 1, 25, 40]),
    )
    numbered = sparse.number_columns(
        cpu, [sparse.HashedRows(np.concatenate(rows), np.array([len(row) for row in rows]))], first_row
    )
    for word in range(3):
        own, keys = (
            range(*first_row[word : word + 2]),
            numbered.column_keys[slice(*numbered.first_column[word : word + 2])],
        )
        in_order = np.concatenate([rows[row] for row in own]).tolist()
        assert keys.tolist() == sorted(dict.fromkeys(in_order), key=lambda key: in_order.count(key) == 1)
        for row in own:
            start, middle, stop = numbered.row_start[row], numbered.shared_stop[row], numbered.row_start[row + 1]
            assert set(keys[numbered.columns[start:stop]]) == set(rows[row])
            assert set(keys[numbered.columns[middle:stop]]) == {key for key in rows[row] if in_order.count(key) == 1}
