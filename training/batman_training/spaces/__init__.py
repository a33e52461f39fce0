"""Training the `spaces` network: its features in bulk, its torch policy, and its buffer."""
