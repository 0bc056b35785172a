"""Durable sessions: a transport that wraps a transport, and talks through it to a holder on the far side."""
