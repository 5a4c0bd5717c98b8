import os
import time

import psutil
import pytest

from markovgames.processes import cores
from markovgames.processes.pool import Pool, WorkerDied


def test_a_worker_outlives_an_error_and_is_replaced_when_it_dies():
    with Pool(1) as pool:
        first = pool.submit(os.getpid).result()
        with pytest.raises(ZeroDivisionError):
            pool.submit(divmod, 1, 0).result()
        assert pool.submit(os.getpid).result() == first != os.getpid()
        with pytest.raises(WorkerDied, match="exit code 7"):
            pool.submit(os._exit, 7).result()
        assert list(pool.map(lambda n: n * n, range(4))) == [0, 1, 4, 9]


def test_leaving_the_block_ends_work_that_is_under_way():
    with Pool(1) as pool:
        worker = pool.submit(os.getpid).result()
        calls = [pool.submit(time.sleep, 1000) for _ in range(2)]
    assert not psutil.pid_exists(worker)
    assert all(call.cancelled() or call.exception() for call in calls)


def test_workers_share_the_cores():
    with Pool(2 * cores()) as pool:
        assert pool.submit(cores).result() == 1
