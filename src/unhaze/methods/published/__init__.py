"""Published single-image networks, each with a reader for its authors' checkpoint."""
