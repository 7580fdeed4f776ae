"""Typed settings, one module for each section of the config file."""
