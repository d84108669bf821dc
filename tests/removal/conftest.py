from tests.api.conftest import api_of  # noqa: F401
from tests.archives.conftest import frozen, rich  # noqa: F401
from tests.judging.conftest import standin  # noqa: F401
