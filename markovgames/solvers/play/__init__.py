"""Best play, on arrays. docs/best-play-method.md explains the method and proves the bound.

arena, attractors   who moves where, and what the graph alone decides
problem             a game with its numbers; a part of it; the game with states merged
solving             the door, to `turns` or `simultaneous`
turns               finds the infinite values, and calls one of the next two
iteration           strategy iteration, in any arithmetic
floats              the whole solve in floats, which calls `values` and `proof`
values, local       value iteration with a proved bound, a component at a time
proof               the bound for components on which value iteration is too slow
upper_bound, pairs  its last resort: policy iteration in twice the precision
simultaneous        both players choose at once; `mixing` has its matrix games, `bracket` its cycles
induction           best play within a horizon
rates, cycling      the best rate in the long run
replies             a first guess at an equilibrium
"""
