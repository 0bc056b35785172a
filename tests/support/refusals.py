"""Calls that must be refused."""

import pytest

import ttyhelm


def refusal(call, *args, **options):
    """The error that the call raises."""
    with pytest.raises(ttyhelm.Error) as caught:
        call(*args, **options)
    return caught.value


def refusal_code(call, *args, **options):
    return refusal(call, *args, **options).code
