"""How the shipped models are made. See docs/training.md."""
