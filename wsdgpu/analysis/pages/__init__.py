"""What the model report and the corpus report share: the page, its look, quotes and the meanings of senses."""
