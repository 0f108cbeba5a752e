"""Registries and other hosts: the CLI configuration, tokens, service discovery and logging in."""
