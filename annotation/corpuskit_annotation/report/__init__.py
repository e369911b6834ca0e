"""The folder that an analysis is written to: a page, its tables and its figures."""
