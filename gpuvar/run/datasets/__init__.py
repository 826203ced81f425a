"""Dumps of any size: cut into parts, shared among workers, and resumed after any interruption.

`listing` names the files, `cutting` makes pieces of them, `sharing` finds the stars that lie in
several pieces, `shuffle` brings those together, and `parts` runs the job. `dataset` leads a run
through those stages.
"""
