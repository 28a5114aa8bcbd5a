"""Putting fog into clear views."""
