"""The states of a game: their keys, their index, and the search that finds them."""
