"""Building foggy data sets, and reading them."""
