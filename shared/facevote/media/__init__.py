"""Reading cameras, video files and photos."""
