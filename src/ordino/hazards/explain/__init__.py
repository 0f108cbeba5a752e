"""The answers of `ordino why`, and the account of a failed apply."""
