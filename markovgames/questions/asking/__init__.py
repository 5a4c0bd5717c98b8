"""Asking several questions of one model, as the command line, reports and sweeps do."""
