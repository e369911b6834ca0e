"""Statistics of ratings: arrays and tables in, tables out."""
