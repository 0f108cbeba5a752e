"""Who waits for whom, and why."""
