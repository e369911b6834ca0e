"""Measures and feature sets of a signal, an utterance or a whole corpus."""
