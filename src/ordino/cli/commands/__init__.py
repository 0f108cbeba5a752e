"""A file for each command, under the name that is typed."""
