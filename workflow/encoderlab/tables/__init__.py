"""The comparison as CSV, LaTeX, Markdown and a report."""
