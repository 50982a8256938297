"""Plain data to LaTeX, Markdown, HTML, terminal text and plots."""
