from collections.abc import Iterator

import pytest
from hypothesis import settings

settings.register_profile("canter", derandomize=True, deadline=None)
settings.load_profile("canter")


@pytest.fixture(scope="session", autouse=True)
def canter_home(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """Keep tests away from the user's kernel cache, and let them share one of their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CANTER_HOME", str(tmp_path_factory.mktemp("home")))
        yield
