import pytest

from cards.guest import MODELS, Guest


@pytest.fixture(scope="session", params=MODELS)
def booted(request):
    guest = Guest(request.param)
    yield guest
    guest.close()


@pytest.fixture
def guest(booted):
    """Each driver's guest in turn; one serves all the tests."""
    yield booted
    booted.end_jobs()
    booted.set_cable(True)


def pytest_collection_modifyitems(config, items):
    """@pytest.mark.drivers("e1000e") keeps a test to those guests."""

    def is_wanted(item):
        mark = item.get_closest_marker("drivers")
        return not mark or item.callspec.params["booted"] in mark.args

    items[:] = filter(is_wanted, items)
