"""A run: splitting, training each fold, scoring, the folder and its report."""
