"""From a folder of recordings to a corpus: find, read, align, check, commit."""
