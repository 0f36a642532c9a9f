import os
from pathlib import Path

import pytest

import chunkvault as cv


@pytest.fixture
def store():
    with cv.Store.in_memory() as opened:
        yield opened


@pytest.fixture
def world(store):
    return store.scope()


@pytest.fixture
def worlds():
    return Path(os.environ["CHUNKVAULT_WORLDS"])
