from collections.abc import Iterator

import pytest
from product import Product
from programs import User


@pytest.fixture(scope="session")
def product(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Product]:
    user = User(tmp_path_factory.mktemp("peers").resolve())
    yield Product(user)
    user.end_programs()
