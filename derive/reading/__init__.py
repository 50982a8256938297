"""Text to typed statements with source positions."""
