"""Disparity: matched from a pair, or invented for a photograph."""
