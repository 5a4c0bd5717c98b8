"""Questions about a game whose moves are not stored, which `solvers/circuits` answers in layers."""
