from collections.abc import Iterator
from pathlib import Path

import pytest
from programs import SCRIPTED_ONED, Background, User
from serving import Server


@pytest.fixture
def user(tmp_path: Path) -> Iterator[User]:
    user = User(tmp_path.resolve())
    yield user
    user.end_programs()


@pytest.fixture
def scripted(user: User) -> Background:
    return user.start_daemon(SCRIPTED_ONED, "--max_jobs", "2")


@pytest.fixture
def server(user: User) -> Server:
    return Server(user)
