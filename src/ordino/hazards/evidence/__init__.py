"""What is known about a plan and its objects."""
