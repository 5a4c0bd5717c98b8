"""Tracing: from rules in Python to a `Program`.

The rules are run from their source, once for many states, with symbols in place of the state's
slots. Arithmetic on those becomes nodes. Both sides of a branch are followed, and merged. Any
other operation is left to Python, as a table over the values that it is given. No symbol ever
reaches the user's own code or objects.

Each file uses only those above it.

| file | job |
|---|---|
| `signals`, `source`, `values` | how tracing stops short; a function's syntax; the stand-ins |
| `graph`, `effects`, `paths`, `merging` | the nodes; branches, and the changes made in them |
| `templates`, `tabulating` | leaving a call to Python |
| `arithmetic`, `sets`, `operators`, `containers`, `attributes` | operations that need no table |
| `library`, `ordering`, `methods`, `dice` | and functions that need none |
| `expressions`, `patterns`, `statements`, `interpreter` | running a function from its syntax |
| `amounts`, `exits`, `decisions`, `reaching`, `blocks` | from what a step returns to a block |
| `tracer` | which states share a block |
"""
