"""Keeps 50 mixed sessions at work, checks every result, and looks for growth in the daemon."""
