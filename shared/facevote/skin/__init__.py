"""Skin colour: spaces, models and classifiers, all of which compile to one look-up table."""
