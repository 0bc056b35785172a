"""The command line: one file for each family of commands, loaded only when one of them is used."""

import gc

# Imports make many objects and no garbage. Looking for some would be a tenth of a short command's time.
gc.set_threshold(50_000)
