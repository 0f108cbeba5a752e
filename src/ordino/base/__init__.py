"""What every area needs: addresses, diagnostics, the dialect and a few algorithms."""
