"""Photos, videos and folders of them: listing, tracking, annotating and anonymising."""
