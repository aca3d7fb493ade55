"""Naive Bayes on the labeled examples."""

from wsdgpu.training.methods.supervised import Supervised

METHOD = Supervised("nb")
