"""The report on a corpus: what it holds, and what to record again."""
