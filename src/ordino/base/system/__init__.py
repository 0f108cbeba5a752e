"""Files, caches and signals."""
