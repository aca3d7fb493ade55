"""wsdgpu inside other libraries. Nothing else in the package imports these modules."""
