"""What a request would do, in words that a policy can judge and a human can approve.

Each family of requests has a file, which registers with `subject_of`.
"""

from ttyhelm.service.subjects import commands, forwards, keys, members, transfers

__all__ = ["commands", "forwards", "keys", "members", "transfers"]
