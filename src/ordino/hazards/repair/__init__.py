"""From the hazards to the plan and the order that avoid them."""
