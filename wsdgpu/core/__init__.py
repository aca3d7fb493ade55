"""What every other package builds on: devices, arrays, schemas, settings, errors and progress."""
