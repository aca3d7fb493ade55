"""From labeled examples and raw text to a model."""
