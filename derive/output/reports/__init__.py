"""Reports of checked documents: for the terminal, for programs, and as a page."""
