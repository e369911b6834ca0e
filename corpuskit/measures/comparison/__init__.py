"""Formants by emotion and language: the comparison, and its report."""
