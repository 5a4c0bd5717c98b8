import os

from markovgames.plugins import finding


def is_game(name: str) -> bool:
    """Whether a model's name is that of a game, and not of a data file."""
    looks_like_file = os.path.isfile(name) or any(mark in name for mark in "./\\")
    return finding.is_python_file(name) or not looks_like_file or name in finding.registered()
