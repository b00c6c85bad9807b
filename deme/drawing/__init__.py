"""Logo layout and rendering from plain arrays. Nothing here knows about motifs, files or statistics."""
