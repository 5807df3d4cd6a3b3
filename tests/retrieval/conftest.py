import pytest

import searches


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return searches.write_encoder(tmp_path_factory.mktemp("encoder"))
