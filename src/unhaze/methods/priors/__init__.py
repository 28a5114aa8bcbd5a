"""Methods that need no weights, each written from its paper, and the two controls."""
