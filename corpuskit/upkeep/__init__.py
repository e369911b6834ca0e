"""Deleting for good: what a corpus no longer needs, and a speaker who withdraws consent."""
