"""What a first course asks of a chain: its matrices, its classes and a worked solution."""
