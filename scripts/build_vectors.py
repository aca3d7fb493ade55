"""Learn the shipped English vectors. Run: python -m scripts.build_vectors CORPUS..."""

import sys

import numpy as np

from wsdgpu.core.choosing_device import open_device
from wsdgpu.features.vector_learning import learn_vectors
from wsdgpu.features.vectors import COARSE_LEVELS, SHIPPED_FILE
from wsdgpu.formats.corpus import read_documents
from wsdgpu.text.pipeline import ENGLISH, Pipeline

vectors = learn_vectors(Pipeline(ENGLISH, open_device("cpu")), read_documents(sys.argv[1:]), COARSE_LEVELS)
np.savez_compressed(SHIPPED_FILE, keys=vectors.keys, values=vectors.values)
