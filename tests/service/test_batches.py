"""One approval for a command on several sessions."""

from tests.support.virtual_time import run_in_virtual_time
from ttyhelm.service.batches import Batches


def test_a_session_that_comes_after_the_approval_was_shown_gets_its_own():
    async def story():
        shown, batch = [], ("token", 3)
        batches = Batches(shown.append)
        for number, name in enumerate(["a", "b"]):
            assert batches.join(batch, "reboot", name) == ("a", number)
            batches.arrive(batch, name)
        assert batches.is_gathering("a") and shown == []
        await batches.gathered(batch)
        assert batches.join(batch, "reboot", "late") == ("late", 0)
        batches.arrive(batch, "late")
        assert shown == ["a", "late"]

    run_in_virtual_time(story())
