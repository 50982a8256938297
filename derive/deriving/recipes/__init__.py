"""The commands that derive from a user's formula or model."""
