"""Stepping a chain through time, or through any other total that only grows.

`Moves` is the input: chances, and durations in whole ticks. Three methods get to a given tick,
and none subtracts, so small chances keep their relative accuracy:

    stepper     one tick after another; costs edges x ticks
    settling    the same until the tail is provably geometric, and then a formula
    powers      repeated squaring; costs states^3 x log(ticks)

`totals` picks among them for the distribution of a total, and `transient` for where play is at
a time and what it has collected by then. `continuous` reduces continuous time to ticks, and
`races` combines the totals of several players. docs/distributions-method.md derives the bounds.
"""
