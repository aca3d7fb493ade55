"""The one fold splitter, which serves every cross-validation."""

import numpy as np

from wsdgpu.learners.batch import Labels
from wsdgpu_kernels.core.hashing import scramble


def labeled_words(labels: Labels) -> np.ndarray:
    """The word of each labeled row."""
    return np.repeat(np.arange(len(labels)), labels.labeled)


def labeled_places(labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Each labeled row's number in the batch, and for each answer the place of its row among the labeled ones."""
    return np.unique(labels.answer_row, return_inverse=True)


def dealing_order(labels: Labels) -> np.ndarray:
    """The labeled rows' places, sorted by word, then by their text's most frequent sense, and then at random by text.

    The rows of one text are neighbors. `Labels.context` numbers texts by their content, so the order of the rows in
    the user's files has no effect, and nor have the batch's other words.
    """
    word = labeled_words(labels)
    _, row_of_answer = labeled_places(labels)
    _, text = np.unique(word * len(word) + labels.context, return_inverse=True)
    sense_of_text = np.full(len(word), labels.senses.max())
    np.minimum.at(sense_of_text, text[row_of_answer], labels.answer_sense)
    # Texts that begin alike have neighboring numbers, and should not be sent to different folds for that.
    shuffled = scramble(labels.context, 1)
    return np.lexsort((shuffled, sense_of_text[text], word))


def assign_folds(labels: Labels, count: int) -> np.ndarray:
    """Return a fold from 0 up to `count` for each labeled row.

    Each word's texts are dealt to the folds in turn, sense after sense. So the folds are stratified, keep a text's
    rows together, and do not depend on the order of the rows.
    """
    order = dealing_order(labels)
    word = labeled_words(labels)  # The order keeps each word's rows in that word's places.
    is_new_word = np.diff(word, prepend=-1) != 0
    is_new_text = is_new_word | (np.diff(labels.context[order], prepend=-1) != 0)
    text = np.cumsum(is_new_text)
    text_within_word = text - np.maximum.accumulate(text * is_new_word)
    fold = np.empty(len(order), np.int64)
    fold[order] = text_within_word % count
    return fold
