"""What a learning curve is read against."""
