"""These modules write tables as CSV, LaTeX and Markdown, with captions, plots and HTML pages."""
