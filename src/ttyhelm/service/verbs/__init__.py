"""The handlers, one file for each family of requests."""

from ttyhelm.service.verbs import (
    approvals,
    crew,
    crew_view,
    doctor,
    evidence,
    files,
    interaction,
    jobs,
    logins,
    operations,
    page_state,
    runs,
    screen,
    sessions,
    steps,
    viewers,
)

__all__ = [
    "approvals",
    "crew",
    "crew_view",
    "doctor",
    "evidence",
    "files",
    "interaction",
    "jobs",
    "logins",
    "operations",
    "page_state",
    "runs",
    "screen",
    "sessions",
    "steps",
    "viewers",
]
