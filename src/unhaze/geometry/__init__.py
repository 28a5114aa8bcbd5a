"""Disparity: matched, checked, completed, reprojected or invented."""
