"""Weight records and inference sessions."""
