"""From a configuration and a state to changes, their order, and its run."""
