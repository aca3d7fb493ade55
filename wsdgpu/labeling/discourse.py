"""One sense per discourse: a document nearly always uses an abbreviation in one sense, so its uses vote together."""

import numpy as np

from wsdgpu.core.device import Array, Device

OWN_SHARE = 0.2  # of an occurrence's probabilities; the rest is the mean of its document's


def shared_in_documents(device: Device, probabilities: Array, document: Array, word: Array, votes: Array) -> Array:
    """Return [occurrence, sense] probabilities, mixed with those of the same word in the same document.

    `document` and `word` have a number for each occurrence. Only the occurrences at which `votes` is true change.
    """
    rows = device.xp.flatnonzero(votes)
    if not len(rows):
        return probabilities
    own = device.get(probabilities[rows])
    keys = device.get(document[rows] << 32 | word[rows])
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    sums = np.add.reduceat(own[np.argsort(group, kind="stable")], np.cumsum(sizes) - sizes)
    means = sums / sizes[:, None]
    mixed = probabilities.copy()
    mixed[rows] = device.put(OWN_SHARE * own + (1 - OWN_SHARE) * means[group], np.float32)
    return mixed
