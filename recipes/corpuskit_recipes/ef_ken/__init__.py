"""EF-KEN: a soft vote of four classifiers over 200 acoustic features."""
