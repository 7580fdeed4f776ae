"""The scene of `facevote demo`.

Its portraits are in the public domain: Eileen Collins by NASA, and Grace Hopper by James S. Davis for the US Navy.
"""
