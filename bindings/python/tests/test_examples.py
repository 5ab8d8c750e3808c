import re

import psutil
import samebits
from support import ROOT, python

EXAMPLES = ROOT / "examples/python"


def test_the_examples_in_the_docs_run():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_dask_workers_on_different_isas_give_the_single_calls_bits():
    lines = python(EXAMPLES / "dask_shards.py").splitlines()
    workers, sharded, single = (line.split()[1:] for line in lines)
    assert set(workers) == set(samebits.available_isas()[:2])
    assert sharded == single


def test_the_dask_cluster_listens_on_loopback_only(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    from dask_shards import local_cluster

    with local_cluster(workers=1):
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [socket for process in processes for socket in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
