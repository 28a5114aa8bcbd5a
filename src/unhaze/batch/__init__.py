"""Files in, files out: planning, safe outputs and workers."""
