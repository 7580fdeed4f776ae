"""The supervisor: starts the workers, replaces those that die or stick, and stops them in order."""
