"""Image conventions, errors, the scattering model and filters."""
