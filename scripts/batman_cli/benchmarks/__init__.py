"""What `batman benchmark` measures. `docs/performance.md` gives the method."""
