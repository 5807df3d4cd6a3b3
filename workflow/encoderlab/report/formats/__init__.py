"""Print a table as LaTeX, as Markdown, as CSV or for a terminal."""
