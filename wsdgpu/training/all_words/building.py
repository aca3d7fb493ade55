"""From tagged texts, WordNet and raw text to an all-words model: a teacher learns first, and labels the raw text."""

from collections.abc import Sequence

import numpy as np

from wsdgpu.core.arrays import offsets_of, spans_within
from wsdgpu.core.device import Device
from wsdgpu.core.progress import progress_bar
from wsdgpu.features.encoder import Encoder
from wsdgpu.formats.annotated.all_words import TaggedText
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.models.all_words import AllWordsModel
from wsdgpu.training.all_words.compaction import compact
from wsdgpu.training.all_words.material import Material, Teaching, gather_material
from wsdgpu.training.all_words.network import Recipe, Targets
from wsdgpu.training.all_words.rows import RAW_TEXT, WORDNET_EXAMPLE

TEACHER, STUDENT = Recipe(), Recipe(most_rows=400, decay=4)
ENCODER_SQUARE = 200  # the mean squared length of its vectors, beside about 100 for the dense block


def build_model(
    texts: Sequence[TaggedText], wordnet: WordNet, teaching: Teaching | None, device: Device, hold_out: int = 0
) -> AllWordsModel:
    """`hold_out` keeps back one text in so many, and logs the accuracy on those."""
    material = gather_material(texts, wordnet, teaching, device, hold_out)
    rows, targets = material.rows, material.given_targets()
    if teaching:
        targets = taught(material, targets, encode(material, teaching.contexts))
    student = material.fit(targets, np.zeros((len(rows.word), 0), np.float16), STUDENT, "Student")
    is_seen = np.bincount(rows.word, targets.weight, len(material.index)) > 0
    has_expert = (material.index.sense_counts > 1) & (is_seen | material.is_common)
    origins = {
        "tagged": rows.origin >= 0,
        "examples": rows.origin == WORDNET_EXAMPLE,
        "taught": rows.origin == RAW_TEXT,
    }
    report = {name: int((chosen & (targets.weight > 0)).sum()) for name, chosen in origins.items()}
    return AllWordsModel(material.index, compact(student, has_expert), material.vectors, report)


def encode(material: Material, encoder: Encoder) -> np.ndarray:
    """Standardized vectors. Words with one sense get theirs only where the sentence is read anyway."""
    windows, by_text = material.rows.windows, dict[str, list[int]]()
    for row, text in enumerate(windows.text.to_pylist()):
        by_text.setdefault(text, []).append(row)
    is_ambiguous = material.is_ambiguous
    groups = [rows for rows in by_text.values() if is_ambiguous[rows].any()]
    order, edges = np.array([row for rows in groups for row in rows]), offsets_of([len(rows) for rows in groups])
    encoded = np.zeros((len(windows), encoder.width), np.float16)
    with progress_bar("Encoding", len(groups), "sentence") as bar:
        for span in spans_within(np.ones(len(groups)), 2000):
            chosen = order[edges[span.start] : edges[span.stop]]
            encoded[chosen] = encoder.encode(windows.take(chosen))
            bar.update(span.stop - span.start)
    sample = encoded[order[:: len(order) // 50_000 + 1]].astype(np.float32)
    mean, scale = sample.mean(axis=0), (ENCODER_SQUARE / encoder.width) ** 0.5 / (sample.std(axis=0) + 1e-6)
    for span in spans_within(np.ones(len(order)), 50_000):
        encoded[order[span]] = (encoded[order[span]] - mean) * scale
    return encoded


def taught(material: Material, given: Targets, encoded: np.ndarray) -> Targets:
    is_raw = material.rows.origin == RAW_TEXT
    shares = material.fit(given, encoded, TEACHER, "Teacher").predict(is_raw)
    return Targets(np.where(is_raw, np.float32(1), given.weight), given.shares + shares)
