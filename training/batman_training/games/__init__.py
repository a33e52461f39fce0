"""The games that a learner plays: SB3's `VecEnv`, the league and the shaping."""
