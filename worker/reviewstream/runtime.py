"""Settings of the process: the model's threads, and the garbage collector."""

import gc
import os
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


def threads_for_quota(cgroup: Path = _CGROUP) -> int:
    """The container's CPU limit in whole cores. Without one it is 1, where torch would take all."""
    try:
        if (cgroup / "cpu.max").exists():
            quota, period = (cgroup / "cpu.max").read_text().split()
        else:
            quota = (cgroup / "cpu/cpu.cfs_quota_us").read_text()
            period = (cgroup / "cpu/cpu.cfs_period_us").read_text()
    except OSError:
        return 1
    # No limit is "max" in version 2 of cgroups, and -1 in version 1.
    return 1 if quota == "max" else max(1, int(quota) // int(period))


def let_idle_threads_sleep() -> None:
    """Call before torch is imported. Its threads would spin, on a core that the others need."""
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def tune_garbage_collector() -> None:
    """Call once start-up is over, before a long run of batches."""
    # Imports made a million objects that live for ever, which each collection would visit.
    gc.freeze()
    # A batch makes tens of thousands of containers and no cycles, and frees them itself.
    gc.set_threshold(100_000)
