"""The comparison as CSV, LaTeX and Markdown."""
