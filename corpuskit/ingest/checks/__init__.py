"""Screening. A check is a function that yields findings; the layout's policy weighs them."""
