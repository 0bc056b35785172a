"""How bytes travel to and from a terminal. `base.py` has what every transport offers."""
