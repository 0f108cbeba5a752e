"""Running a plan to its end."""
