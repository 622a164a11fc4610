"""A sweep as one HTML file that fetches nothing."""
