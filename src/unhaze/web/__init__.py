"""Local pages, served on loopback only."""
