"""A seeded fuzzer for the readers. ``python -m fuzzing --help``, from ``tests/``."""
