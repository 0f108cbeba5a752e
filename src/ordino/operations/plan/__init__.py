"""From what a user asks for to a plan with its order and its hazards."""
