"""The `facevote` command. Each module adds its commands to an `app` of its own."""
