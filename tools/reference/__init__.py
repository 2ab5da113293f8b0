"""Makes the reference, as Markdown, from the package's docstrings and the public headers."""
