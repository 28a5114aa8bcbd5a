"""Dehazing methods behind one protocol."""
