"""A corpus on disk: manifest, tables, shards, and the cache of what is derived from them."""
