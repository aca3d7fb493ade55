"""Maxent and the SVM on more rows than a tile holds, with a dense block, and more classes than a team holds."""

import numpy as np

from plain import random_batch
from wsdgpu.core.settings import Settings
from wsdgpu.learners.solvers import make_committee_fits


def solvers(device, folder):
    batch = random_batch(device, 4, senses=[9], labeled=35, dense=4)
    distance = int((batch.weight_rows(batch.shared_columns) * batch.width).sum())
    word = np.arange(1)
    jobs = batch.inner_jobs(word, batch.shared_columns, batch.labels.rows, device.zeros(3 * distance))
    fits = make_committee_fits(["nb", "maxent", "svm"], jobs, distance, Settings(tolerance=2.0))
    rows = batch.labeled_rows(word)
    for subsets in (rows._replace(stop=rows.stop - 6), rows):
        for fit in fits:
            fit(subsets)
    return device.get(jobs.linear.weights).clip(-100).tolist()
