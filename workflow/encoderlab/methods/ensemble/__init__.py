"""These modules combine trained models into an ensemble, and predict with it."""
