import pytest

from tests.support.rounds import crawler, here  # noqa: F401


@pytest.fixture(autouse=True)
def _in_its_own_directory(here):  # noqa: F811
    pass
