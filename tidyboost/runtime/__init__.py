"""What surrounds a fit: its seed and threads, cancellation, caching and caught warnings."""
