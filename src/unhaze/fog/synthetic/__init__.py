"""Random fog for training, drawn in torch on the training device."""
