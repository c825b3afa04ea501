from collections.abc import Iterator

import pytest
from product import Product
from programs import User


@pytest.fixture(scope="session")
def product(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Product]:
    user = User(tmp_path_factory.mktemp("peers").resolve())
    yield Product(user)
    user.end_programs()


@pytest.fixture
def tensorflow_1() -> Iterator[None]:
    """Graphs get Switch, Merge and tensor arrays in place of If, While and tensor lists."""
    from tensorflow_graphs import v1  # It takes seconds, and most tests do without it.

    v1.disable_control_flow_v2()
    yield
    v1.enable_control_flow_v2()
