"""The one place that works out how a table is laid out, for files, frames and lists alike.

Cells go in, and plain values come out: a `Matrix` with labels, `Edges` or `Sequences`. Start at
`readings`, which says how a doubt is settled, and at `reader`.
"""
