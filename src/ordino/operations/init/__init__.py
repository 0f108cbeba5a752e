"""Making a root module ready to plan."""
