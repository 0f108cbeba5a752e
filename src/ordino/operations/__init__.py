"""The operations that a user asks for."""
