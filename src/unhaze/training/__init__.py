"""The corpus, fog on the fly, and the training loop."""
