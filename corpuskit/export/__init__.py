"""A corpus in other tools' formats."""
