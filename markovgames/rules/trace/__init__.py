"""Exploring at compiled speed: record a few paths through the rules, and replay them.

Most rules take few different paths, however many states they have. So the rules are run on a
state whose whole numbers are `Symbol`s, which record the arithmetic done to them and a *guard*
for each branch taken. The records merge into a tree, the *program*, which one precompiled kernel
runs for state after state. Where a guard leads somewhere new, that state is traced in its turn.

| file | job |
|---|---|
| `syntax`, `rewriting` | a copy of the user's functions, in which each operation calls a hook |
| `runtime` | those hooks. It leaves calls to `calls`, and entries and attributes to `access` |
| `symbols`, `arithmetic` | the stand-ins for numbers, and the record of what is done to them |
| `values`, `lookups`, `rolls` | containers, tables and dice that meet symbols |
| `models` | what Python's own functions do when they are given symbols |
| `paths`, `labels` | one state's record, and the numbers and actions on its moves |
| `program`, `replay`, `store` | the tree of paths, the kernel, and the arrays that it fills |
| `explorer`, `comparison` | the loop of replaying and tracing, and the check by the plain rules |

One principle keeps it right: no symbol ever reaches code that was not rewritten. Whatever is not
modelled here gets real values, after a guard *pins* each symbol to the value that it has.
A shortcut that holds only within 64 bits *requires* its operand, so that an overflow shows.
"""
