"""An encoder's opinion of which definition fits each row, for the teacher of `distill`.

The encoder reads the word in a sentence that states a definition, and that vector is compared with the rows'.
"""

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.features.encoder import Encoder
from wsdgpu.features.sparse import REACH
from wsdgpu.features.vectors import unit_rows
from wsdgpu.formats.examples import Example, examples_table
from wsdgpu.formats.streams.losses import Place
from wsdgpu.learners.batch import Batch
from wsdgpu.text.examples import annotated
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.training.groups import Group
from wsdgpu.training.standardizing import Scaling

# What stands before the word and after it. A sense's vector is the mean over these.
FRAMES = (("the ", " ({})"), ("The ", " is {}."))
# A column that hardly varies counts as if its spread were larger by this share of the usual one.
SPREAD_FLOOR = 0.1


def definition_cosines(
    pipeline: Pipeline, encoder: Encoder, group: Group, batch: Batch, scaling: Scaling
) -> np.ndarray:
    """Return [row, class] cosines on the host, which are zero for a word with no definitions.

    `batch` has the group's rows with the encoder's columns first, as standardized by `scaling`.
    """
    device = pipeline.device
    labels = group.labels
    cosines = np.zeros((labels.first_row[-1], batch.width.max()), np.float32)
    definitions = _encode_descriptions(pipeline, encoder, group)
    first_definition = offsets_of([len(texts) for texts in group.descriptions])
    means, scales = (device.get(array[:, : encoder.width]) for array in scaling)
    # Beside the encoder's own work, a loop over the words costs nothing.
    for at in np.flatnonzero(np.diff(first_definition) * labels.rows):
        own_rows = slice(labels.first_row[at], labels.first_row[at + 1])
        rows = device.get(batch.whole.dense[own_rows, : encoder.width])
        senses = (definitions[first_definition[at] : first_definition[at + 1]] - means[at]) * scales[at]
        # Measuring from the middle of the definitions, and not of the rows, is fair to a rare sense.
        middle = senses.mean(axis=0)
        spread = rows.std(axis=0)
        spread += SPREAD_FLOOR * np.median(spread) + 1e-6
        cosines[own_rows, : len(senses)] = unit_rows((rows - middle) / spread) @ unit_rows((senses - middle) / spread).T
    return cosines


def _encode_descriptions(pipeline: Pipeline, encoder: Encoder, group: Group) -> np.ndarray:
    examples = []
    for word, descriptions in zip(group.words, group.descriptions, strict=True):
        for description in descriptions:
            for before, after in FRAMES:
                text = before + word.lemma + after.format(description.strip("; "))
                span = len(before), len(before) + len(word.lemma)
                examples.append(Example(None, word.lemma, None, "", text, span, [], Place(word.name, 1)))
    chunks = annotated(pipeline, examples_table(examples), REACH)
    vectors = [pipeline.device.get(encoder(chunk.text_batch, chunk.occurrences)) for chunk in chunks]
    return np.concatenate(vectors).reshape(-1, len(FRAMES), encoder.width).mean(axis=1)
