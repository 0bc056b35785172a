"""The handlers, one file for each family of requests."""

from ttyhelm.service.verbs import (  # noqa: F401  (each registers its handlers)
    approvals,
    crew,
    crew_seats,
    crew_view,
    doctor,
    evidence,
    files,
    forwards,
    grants,
    interaction,
    jobs,
    logins,
    operations,
    page_state,
    runs,
    screen,
    sessions,
    steps,
    text_files,
    viewers,
)
