"""From tagged texts, WordNet and raw text to an all-words model.

A teacher learns first, from an encoder's vectors, and labels the raw text. The student, which needs no encoder, learns
from both kinds of label. It is stored as the fast model, and the teacher as the head of the accurate one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, numbers
from wsdgpu.core.device import Device
from wsdgpu.core.progress import progress_bar
from wsdgpu.features.encoder import Encoder, torch_device
from wsdgpu.formats.annotated.tagged_text import TaggedText
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.models.all_words import AllWordsModel
from wsdgpu.models.encoder_head import EncoderHead, inventory_digest
from wsdgpu.training.all_words import compaction
from wsdgpu.training.all_words.batches import BatchMaker, SparseFeatures
from wsdgpu.training.all_words.fitting import fit, predict
from wsdgpu.training.all_words.held_out import held_out_rows, log_held_out_results
from wsdgpu.training.all_words.network import Hyperparameters, SenseNetwork
from wsdgpu.training.all_words.rows import WORDNET_EXAMPLE
from wsdgpu.training.all_words.training_set import Distillation, Labels, TrainingSet, gather_training_set

# Both were chosen on held-out texts of SemCor.
TEACHER = Hyperparameters(
    size=256,
    linear_size=256,
    epochs=2,
    most_rows=250,
    learning_rate=5e-4,
    weight_decay=6.0,
    embedding_learning_rate=0.2,
    attribute_dropout=0.45,
    contrastive_weight=0.08,
)
STUDENT = Hyperparameters()
# How often a sparse feature must occur to get a shared vector, and with one word to get weights of that word's own.
LEAST_SHARED = 30
LEAST_OWN = 2
# The mean squared length of the teacher's inputs.
ENCODER_SQUARE = 200
ROWS_AT_A_TIME = 50_000


class Teacher(NamedTuple):
    """What is kept of a teacher once it has done its work."""

    head: EncoderHead
    log_probabilities: np.ndarray  # for the candidates of the unlabeled rows and of the held-out rows


def build_models(
    texts: Sequence[TaggedText], wordnet: WordNet, distillation: Distillation | None, device: Device, hold_out: int = 0
) -> tuple[AllWordsModel, EncoderHead | None]:
    """Return a fast model and, with `distillation`, the head for it.

    `hold_out` keeps back one text in so many, and logs the accuracy on those. Raises WsdError if the texts have no
    tagged word, or a sense that WordNet lacks.
    """
    data = gather_training_set(texts, wordnet, distillation, device, hold_out)
    teacher = fit_teacher(data, distillation.encoder) if distillation else None
    labels = with_taught_labels(data, teacher.log_probabilities) if teacher else data.given_labels

    features = SparseFeatures(data, LEAST_SHARED, LEAST_OWN)
    batches = BatchMaker(data, data.rows.dense, features, torch_device(device))
    student = fit(batches, labels, STUDENT, "Student")
    scores = predict(student, batches, held_out_rows(data))
    log_held_out_results("Student", data, scores)
    if teacher:
        log_held_out_results("Teacher and student", data, teacher.log_probabilities, scores)
    return stored_student(student, batches, labels), teacher.head if teacher else None


def fit_teacher(data: TrainingSet, encoder: Encoder) -> Teacher:
    """Fit a network to the given labels from an encoder's vectors, and apply it to the other rows."""
    is_read = _shares_sentence_with_ambiguous_word(data)
    inputs, mean, scale = _standardized_vectors(data, encoder, np.flatnonzero(is_read))
    batches = BatchMaker(data, inputs, None, encoder.place)
    given = data.given_labels
    network = fit(batches, given._replace(weight=given.weight * is_read), TEACHER, "Teacher")
    unlabeled = np.flatnonzero(~data.rows.is_labeled)
    log_probabilities = predict(network, batches, np.concatenate([unlabeled, held_out_rows(data)]))
    log_held_out_results("Teacher", data, log_probabilities)
    weights = compaction.compact_teacher(network, batches, mean, scale)
    return Teacher(
        EncoderHead(weights, encoder.name, encoder.identity, inventory_digest(data.index)), log_probabilities
    )


def with_taught_labels(data: TrainingSet, log_probabilities: np.ndarray) -> Labels:
    """Return the given labels, together with a teacher's probabilities for the unlabeled rows."""
    is_taught = ~data.rows.is_labeled & ~data.is_held_out
    given = data.given_labels
    probabilities = np.where(np.repeat(is_taught, data.sense_counts), np.exp(log_probabilities), given.probabilities)
    return Labels(np.where(is_taught, np.float32(1), given.weight), probabilities)


def stored_student(student: SenseNetwork, batches: BatchMaker, labels: Labels) -> AllWordsModel:
    """Return a student as a model. An ambiguous word gets an expert if it was seen or is common."""
    data = batches.data
    rows = data.rows
    is_used = labels.weight > 0
    is_seen = np.bincount(rows.word, is_used, len(data.index)) > 0
    has_expert = (data.index.sense_counts > 1) & (is_seen | data.has_vector)
    report = {
        "tagged": int((is_used & rows.is_labeled & (rows.origin >= 0)).sum()),
        "examples": int((is_used & rows.is_labeled & (rows.origin == WORDNET_EXAMPLE)).sum()),
        "taught": int((is_used & ~rows.is_labeled).sum()),
    }
    return AllWordsModel(data.index, compaction.compact_student(student, batches, has_expert), data.vectors, report)


def _shares_sentence_with_ambiguous_word(data: TrainingSet) -> np.ndarray:
    """A word with one sense teaches little, so it is encoded only where its sentence is read anyway."""
    text = data.rows.windows.text
    wanted = text.take(arrow_numbers(np.flatnonzero(data.sense_counts > 1)))
    return numbers(pc.is_in(text, wanted.unique()).cast("uint8")) > 0


def _standardized_vectors(data: TrainingSet, encoder: Encoder, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """A vector for each row, zero but for the given ones, and the mean and scale that standardized them."""
    windows = data.rows.windows
    sentence = numbers(windows.text.dictionary_encode().indices)
    by_sentence = rows[np.argsort(sentence[rows], kind="stable")]
    parts = np.array_split(by_sentence, len(rows) // ROWS_AT_A_TIME + 1)
    vectors = np.zeros((len(windows), encoder.width), np.float16)
    with progress_bar("Reading", len(rows), "word") as bar:
        for part in parts:
            vectors[part] = encoder.encode(windows.take(part))
            bar.update(len(part))

    sample = vectors[rows[:: len(parts)]].astype(np.float32)
    mean = sample.mean(axis=0)
    deviation = sample.std(axis=0)
    scale = np.divide((ENCODER_SQUARE / encoder.width) ** 0.5, deviation, np.zeros_like(mean), where=deviation > 1e-3)
    for part in parts:
        vectors[part] = (vectors[part] - mean) * scale
    return vectors, mean, scale
