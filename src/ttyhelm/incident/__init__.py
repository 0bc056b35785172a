"""One record of what happened, over sessions and hosts: its timeline, and that as a file for other people."""
