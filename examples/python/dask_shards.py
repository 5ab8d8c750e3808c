"""Shards one product over Dask workers on different ISAs, and gets the single call's bits.

Needs `pip install distributed`. The cluster here is local; for a real one, connect the Client to
its scheduler. Any split of x's rows and w's rows will do, but never split k.
"""

import itertools
import sys

import numpy as np
import samebits
from distributed import Client, LocalCluster
from numpy.typing import NDArray

Matrix = NDArray[np.float32]


def local_cluster(workers: int) -> LocalCluster:
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Even with no dashboard, the scheduler serves HTTP. Keep that on loopback too.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


def sharded_linear(client: Client, x: Matrix, w: Matrix) -> Matrix:
    """Each worker keeps one shard of the weights, and every block of x visits every worker."""
    workers = list(client.nthreads())
    shards = [
        client.scatter(samebits.pack(rows), workers=[worker], hash=False)
        for worker, rows in zip(workers, np.array_split(w, len(workers)), strict=True)
    ]
    blocks = [
        [
            client.submit(samebits.linear, block, shard, workers=[worker])
            for worker, shard in zip(workers, shards, strict=True)
        ]
        for block in client.scatter(np.array_split(x, 3), hash=False)
    ]
    return np.block(client.gather(blocks))


def main() -> None:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((500, 1027), dtype=np.float32)
    w = rng.standard_normal((2001, 1027), dtype=np.float32)

    with local_cluster(workers=2) as cluster, Client(cluster) as client:
        for worker, isa in zip(client.nthreads(), itertools.cycle(samebits.available_isas())):
            client.run(samebits.set_isa, isa, workers=[worker])
        client.run(samebits.set_num_threads, 1)
        print("workers:", *client.run(samebits.get_isa).values())
        sharded = sharded_linear(client, x, w)

    single = samebits.linear(x, w)
    print(f"sharded: {samebits.array_hash(sharded):016x}")
    print(f"single:  {samebits.array_hash(single):016x}")
    if sharded.tobytes() != single.tobytes():
        sys.exit("the bits differ")


if __name__ == "__main__":
    main()
