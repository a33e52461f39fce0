from tests.evaluation.conftest import batman

__all__ = ["batman"]
