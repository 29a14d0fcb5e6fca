"""What a run's evaluations say about its variables."""
