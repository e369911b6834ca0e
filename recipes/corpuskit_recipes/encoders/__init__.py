"""Frozen speech encoders, and their cached outputs."""
