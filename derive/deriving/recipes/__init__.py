"""One module for each command that derives from a user's formula or model."""
