"""A game's rules as a `Program`: a value that can be printed, and run on many states at once.

| file | job |
|---|---|
| `program` | the `Program`: its nodes, and the blocks that say what a step does with them |
| `operations` | what each kind of node computes |
| `slots`, `records` | how a state is taken apart into the whole numbers that a program reads |
| `keys` | how those are packed into a few words |
| `objects`, `tables` | numbers for all other values, and Python functions as tables over those |
| `ranges`, `instructions`, `lowering`, `code` | some of a program's nodes as a routine |
| `machine`, `vectors` | the kernel that runs a routine |
| `printing` | a program as text |
"""
