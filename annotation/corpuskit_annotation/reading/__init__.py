"""From files of ratings, however they are arranged, to one table."""
