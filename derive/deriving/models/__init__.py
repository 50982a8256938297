"""Statistical models: their families, how they are read, and their likelihood on the page and on data."""
