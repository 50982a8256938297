"""Look through worlds for one in which a typed relation fails."""
