"""layer-pool: statistics of a frozen encoder's layers, and a ridge classifier."""
