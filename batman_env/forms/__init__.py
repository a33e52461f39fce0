"""What a learner sees, does and is paid: one module for each version."""
