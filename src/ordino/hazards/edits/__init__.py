"""Cures that are changes to the source."""
