"""Reports of checked documents."""
