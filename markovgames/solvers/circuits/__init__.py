"""Solving a game from its `Program`, with two numbers for each state and no stored moves.

lowering.py   a block's step, subgames and all, as gates: sums for chance, the best for a choice
gates.py      those gates as a straight line of instructions
running.py    the kernels that run the instructions on 64 states at a time
tiles.py      what the instructions read of some states: their successors, guards and numbers
layers.py     the order in which states can be solved
cycles.py     iteration, and its proof, for states that lead back to each other
backward.py   the pass through the layers, from the end of the game
turns.py      what the solved game does within one state's step

Every number is a proved *upper* bound: each gate rounds upwards. The lower bounds are the upper
bounds of the negated game, in which the players swap sides.
"""
