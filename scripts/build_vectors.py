"""Learn the shipped English vectors. Run: python -m scripts.build_vectors CORPUS..."""

import sys

import numpy as np

from wsdgpu.device import open_device
from wsdgpu.features.vector_learning import learn_vectors
from wsdgpu.features.vectors import SHIPPED_FILE
from wsdgpu.formats.corpus import read_documents
from wsdgpu.text.pipeline import ENGLISH, Pipeline

# Coarse values lose nothing that cross-validation can see, and compress to half.
LEVELS = 20

vectors = learn_vectors(Pipeline(ENGLISH, open_device("cpu")), read_documents(sys.argv[1:]), LEVELS)
np.savez_compressed(SHIPPED_FILE, keys=vectors.keys, values=vectors.values)
