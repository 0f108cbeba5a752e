"""Downloading modules, and finding those that are downloaded. A plan needs only `manifest`."""
