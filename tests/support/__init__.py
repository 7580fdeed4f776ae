"""Real parts and data that several tests share."""
