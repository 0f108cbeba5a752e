"""A file for each hazard: how it is found, repaired and explained."""
