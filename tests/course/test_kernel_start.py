import socket
import sys

import pytest
from jupyter_client.connect import LocalPortCache
from nbval.kernel import RunningKernel


@pytest.mark.skipif(sys.platform == "win32", reason="needs Unix sockets")
def test_a_notebooks_kernel_starts_though_another_process_takes_its_port(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        monkeypatch.setattr(
            LocalPortCache, "find_available_port", lambda *_: other.getsockname()[1]
        )
        kernel = RunningKernel("python3", cwd=tmp_path)
    try:
        assert kernel.is_alive()
    finally:
        kernel.stop()
