"""Arrays, balls, searches, and numbers beyond the range of a float."""
