"""Reading calibration files, each kind by its content."""
