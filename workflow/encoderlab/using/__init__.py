"""Using the model that a run chose, and handing it over."""
