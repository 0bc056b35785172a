"""The holder: the keeper's twin on the far side, which keeps shells alive while no terminal is attached.

These files use only the standard library, and `durable/program.py` joins them into the one program that is
typed into the far shell. It runs on Python 3.6 once the annotations are left out, so use no later syntax or
library elsewhere, and give no two top-level things the same name. The daemon imports the same files.

A holder outlives upgrades of the daemon: its frames and orders may grow, but never change.
"""
