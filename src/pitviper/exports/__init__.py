"""Writers of tracks and annotated video."""
