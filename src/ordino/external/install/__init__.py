"""Getting providers and modules onto the disk."""
