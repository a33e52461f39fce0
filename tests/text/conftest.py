from tests.evaluation.conftest import batman, small_reports  # noqa: F401
