"""The capture process: one for each camera."""
