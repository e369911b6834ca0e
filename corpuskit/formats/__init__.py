"""Readers, a module for each file format."""
