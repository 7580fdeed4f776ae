"""The messages between facevote's processes, and how they travel."""
