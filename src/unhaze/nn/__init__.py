"""The torch networks, their losses and their export."""
