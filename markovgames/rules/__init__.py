"""What a user writes: games, their steps and their measures, and the tracing of those."""
