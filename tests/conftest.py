"""Loads the fixtures in tests/support, and makes a skipped test fail in CI."""

import os
from pathlib import Path

import pytest

from reviewstream.demo.broker import ToolMissing
from reviewstream.runtime import let_idle_threads_sleep

let_idle_threads_sleep()  # as the command does

pytest_plugins = [
    f"tests.support.{module.stem}"
    for module in sorted(Path(__file__).with_name("support").glob("[!_]*.py"))
]


def _skip_if_tool_missing():
    try:
        return (yield)
    except ToolMissing as error:
        pytest.skip(str(error))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    return (yield from _skip_if_tool_missing())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    return (yield from _skip_if_tool_missing())


def _fail_if_skipped(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped in CI: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))
