"""All that talks to another program or a store."""
