"""Each sense's prototype, which `familiarity` compares occurrences with."""

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.features.vectors import unit_rows
from wsdgpu.learners.batch import Batch
from wsdgpu.models.familiarity import Prototypes
from wsdgpu.training.groups import Topics
from wsdgpu.training.standardizing import moments

# A description counts as this many labeled examples.
DESCRIPTION_WEIGHT = 3


def find_prototypes(batch: Batch, topics: Topics) -> Prototypes:
    """Return the mean topic of each sense's labeled rows and description."""
    device = batch.device
    labels = batch.labels
    first_sense = offsets_of(labels.senses)
    sense = first_sense[labels.answer_word] + labels.answer_sense
    counts = np.bincount(sense, minlength=first_sense[-1])
    edges = offsets_of(counts)
    rows_by_sense = topics.rows[device.put(labels.answer_row[np.argsort(sense, kind="stable")])]
    means = device.get(moments(device, rows_by_sense, edges[:-1], edges[1:]).means)
    sums = means * counts[:, None] + DESCRIPTION_WEIGHT * device.get(topics.senses)
    return Prototypes(unit_rows(sums).astype(np.float32))
