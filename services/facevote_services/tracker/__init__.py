"""The tracker process: all of the state of its share of the cameras."""
