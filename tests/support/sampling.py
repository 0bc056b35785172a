"""Parameters of which the default suite tries some, and the opt-in suite all."""

import pytest


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def sample(values, every):
    return [value if index % every == 0 else slow(value)[0] for index, value in enumerate(values)]
