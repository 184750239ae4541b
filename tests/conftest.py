import os
from pathlib import Path

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")  # on a busy machine, torch's threads mostly wait for each other


@pytest.fixture(scope="session")
def shared():
    """The folder of large samples, peer tables and tools, which is not part of the project."""
    folder = Path(os.environ.get("MAKAIRA_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the shared samples are not here")
    return folder


def _failing_in_ci(report):
    """CI installs all that the tests need, so a skip there would hide a check that did not run."""
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failing_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    return report if "podio_python" in item.fixturenames else _failing_in_ci(report)  # no registry has podio
