"""Slow, obvious views of what the kernels compute, and small problems to compare them on."""

import numpy as np
import pyarrow as pa
import scipy.sparse

from wsdgpu.core.arrays import offsets_of
from wsdgpu.features.sparse import HashedRows, number_columns
from wsdgpu.formats.tables.labeled_table import examples_from_table
from wsdgpu.learners.batch import Batch, Labels
from wsdgpu.text.tokenizer import Texts


def tokenized(pipeline, texts):
    return pipeline.tokenizer.tokenize(Texts.from_arrow(pipeline.device, pa.array(texts, pa.large_string())))


def forms(text_batch):
    data = text_batch.texts.data.tobytes()
    return [data[start:end].decode() for start, end in zip(text_batch.start, text_batch.end, strict=True)]


def examples(*rows, names=("word", "sense", "text")):
    return examples_from_table(pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in rows]), labeled=True)


def random_batch(device, seed, senses, labeled=40, pool=0, dense=0):
    """Words whose rows draw their features partly by sense. Senses grow rarer, and some rows have two."""
    rng = np.random.default_rng(seed)
    hashes = rng.integers(-(2**63), 2**63, 3000)
    rows, answers = [], []
    for count in senses:
        shares = 1 / np.arange(1, count + 1)
        for place in range(labeled + pool):
            sense = place if place < count else rng.choice(count, p=shares / shares.sum())
            if place < labeled:
                answers += [(len(rows), one) for one in {sense, 0 if place % 9 == 8 else sense}]
            drawn = [
                rng.integers(0, 25, 4),
                (100 + 10 * sense + rng.integers(0, 14, 3)) % 3000,
                rng.integers(500, 3000, 5),
            ]
            rows.append(hashes[np.unique(np.concatenate(drawn))])
    first_row, context = offsets_of([labeled + pool] * len(senses)), np.tile(np.arange(labeled), len(senses))
    labels = Labels(first_row, np.full(len(senses), labeled), np.array(senses), *np.array(answers).T, context)
    hashed = HashedRows(device.put(np.concatenate(rows)), device.put([len(row) for row in rows]))
    block = device.put(rng.normal(size=(len(rows), dense)), np.float32) if dense else None
    return Batch(device, labels, number_columns(device, [hashed], device.put(first_row)), block)


def design(batch, word):
    """All of a word's rows as a SciPy matrix, dense columns first, and their class weights."""
    matrix, rows = batch.whole, slice(*batch.labels.first_row[word : word + 2])
    whole = scipy.sparse.csr_matrix((np.ones(len(matrix.columns)), matrix.columns.astype(np.int32), matrix.row_start))
    sparse = whole[rows, : np.diff(batch.first_column)[word]]
    targets = matrix.targets[matrix.first_target[rows, None] + np.arange(batch.labels.senses[word])]
    return scipy.sparse.hstack([scipy.sparse.csr_matrix(matrix.dense[rows]), sparse], format="csr"), targets
