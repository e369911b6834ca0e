"""The kit that reports are made from: one page frame, and one look for figures."""

__all__ = ["wording"]
