"""Collect ratings in a browser."""
