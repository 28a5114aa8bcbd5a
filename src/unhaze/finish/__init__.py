"""The steps after any method: contrast, exposure and white, unchanged colour, and a mask."""
