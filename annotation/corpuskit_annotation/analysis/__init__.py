"""The analysis of section 3 of the STEM-E2VA paper, and the checks on annotators."""
