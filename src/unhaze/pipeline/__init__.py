"""Whole jobs: arrays, files and folders."""
