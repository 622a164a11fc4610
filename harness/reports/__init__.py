"""What people read of a sweep: the closing table, the figures and the page."""
