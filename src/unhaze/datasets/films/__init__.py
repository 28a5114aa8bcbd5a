"""LSFD: a haze data set from 3D films and stereo photographs."""
