"""The whole benchmark, or its tables and cases by name: `python benchmarks/run.py [NAME]...`

Prints the tables of docs/benchmarks.md. Needs the extra `benchmark`, and a quiet machine. Each
script that it gathers also runs alone, with the same options.
"""

import chains
import distributions
import harness
import others
import play
import qvbs
import reading
import rules
import solved

SCRIPTS = (solved, rules, qvbs, play, chains, distributions, others, reading)


def tables(bench: harness.Bench) -> list[harness.Table]:
    return [table for script in SCRIPTS for table in script.tables(bench)]


if __name__ == "__main__":
    harness.main(__doc__, tables)
