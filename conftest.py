import gc
import os
import secrets
import tempfile
import warnings

import nbval.kernel
from hypothesis import settings
from jupyter_client import KernelManager

pytest_plugins = ["tests.course.second_pass.plugin"]

# Test workers and their kernels run side by side: BLAS threads would only fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# With Python's default, collecting garbage takes an eighth of the tests' time.
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def kernel_without_ports(**options):
    """Jupyter frees a kernel's ports before the kernel binds them: another worker may take one."""
    address = os.path.join(tempfile.gettempdir(), f"kernel-{secrets.token_hex(4)}")
    return KernelManager(transport="ipc", ip=address, **options)


if os.name == "posix":
    nbval.kernel.KernelManager = kernel_without_ports


def pytest_runtest_setup(item):
    """Jupyter leaves event loops open. Collected in a strict test, their warnings would fail it."""
    if any("error" in mark.args for mark in item.iter_markers("filterwarnings")):
        with warnings.catch_warnings(action="ignore", category=ResourceWarning):
            gc.collect()
