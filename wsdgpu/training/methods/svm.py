"""A linear support vector machine on the labeled examples."""

from wsdgpu.training.methods.supervised import Supervised

METHOD = Supervised("svm")
