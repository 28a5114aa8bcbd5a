"""Scoring methods on hazy and clear pictures, and reporting the scores."""
