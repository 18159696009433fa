import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the developer's keys, judge, cache or runs."""
    for name in list(os.environ):
        if name == "GATEJUDGE_JUDGE" or name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GATEJUDGE_CACHE_DIR", str(tmp_path / "judge-cache"))
    monkeypatch.chdir(tmp_path)
