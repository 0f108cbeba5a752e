"""`test`: each file's runs in turn, on states of their own, which are destroyed at its end."""
