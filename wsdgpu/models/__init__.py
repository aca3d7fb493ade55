"""What a trained model and the built-in model are, how each predicts, and their file."""
