"""Questions about games with choices.

optimal, equilibrium    the two questions; `long_run` is the first with `long_run=True`
objective               what is played for, as a problem for `solvers/play/`
policies, plans         a user's `policy=` is read into a `Plan`: arrays that make the choices
policy                  a plan as users read it, by state
search                  runs the solver in floats, and in fractions where that fails
strategy                a plan with its values. `Play` reads it, or one of the next three:
timed_play, unrolling   within a horizon
in_layers               of a game whose moves are not stored
saved, saving           from a file
"""
