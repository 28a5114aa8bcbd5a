"""A picture's metadata: read whole, cleared of what dehazing makes untrue, and written again."""
