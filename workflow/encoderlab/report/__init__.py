"""Tables as CSV, LaTeX and Markdown, with their captions, plots and HTML pages."""
