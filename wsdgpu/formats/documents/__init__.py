"""Documents of running text, and cutting them into batches."""
