"""Word sense disambiguation in batches, on the CPU or a GPU."""
