"""The default method: estimate the haze on small views, then remove it at full size."""
