"""Maximum entropy, which is multinomial logistic regression, on the labeled examples."""

from wsdgpu.training.methods.supervised import Supervised

METHOD = Supervised("maxent")
