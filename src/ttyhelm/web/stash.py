"""The names under which the keeper holds our servers' sockets for the next daemon.

A secret goes only with its socket: whoever else got the port would be sent it by the clients that are left.
"""

PAGES = "pages/"
INTERACTIONS = "interactions/"
