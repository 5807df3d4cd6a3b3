"""These modules turn the cells of a row into its answer."""
