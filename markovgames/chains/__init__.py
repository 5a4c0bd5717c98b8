"""`Chain`, and how one is made from rules, graphs, arrays and sequences."""
