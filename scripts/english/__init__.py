"""Training the English text pipeline. Run: python -m scripts.english DATA"""
