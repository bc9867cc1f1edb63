"""Running independent jobs on local cores or a Ray cluster, so that one failure does not stop the rest."""

import queue
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial

import cv2
from joblib import cpu_count
from joblib.externals import loky

from pitviper.errors import InputError, naming_extras, one_line
from pitviper.progress import Progress, silent

TRIES = 3  # for a job whose worker is killed
KILLED = f"its worker was killed {TRIES} times, perhaps for lack of memory"
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1")
Jobs = Mapping[str, Callable[[], object]]
Outcomes = Iterator[tuple[str, str | None]]


def run_jobs(
    jobs: Jobs, workers: int | None = None, ray: str | None = None, progress: Progress = silent
) -> dict[str, str]:
    """Returns why each failed job failed, by name. `ray` is a cluster's address, or "auto"."""
    if not jobs:
        return {}
    count, failures = min(workers or cpu_count(), len(jobs)), {}
    progress(0, len(jobs))
    for done, (name, problem) in enumerate(_on_ray(jobs, ray) if ray else _on_cores(jobs, count), 1):
        if problem:
            failures[name] = problem
        progress(done, len(jobs), name)
    return {name: failures[name] for name in jobs if name in failures}


def _attempt(job: Callable[[], object]) -> str | None:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        job()
    except Exception as error:
        return one_line(error)
    return None


def _on_cores(jobs: Jobs, count: int) -> Outcomes:
    """Each worker has a pool to itself, since a pool fails all its jobs when one of its workers dies."""
    new_worker = partial(loky.ProcessPoolExecutor, 1, env=ONE_THREAD)
    workers, stopping = [new_worker() for _ in range(count)], False
    idle: queue.SimpleQueue[int] = queue.SimpleQueue()
    for index in range(count):
        idle.put(index)

    def run(name: str) -> tuple[str, str | None]:
        index = idle.get()
        try:
            for _ in range(TRIES):
                try:
                    return name, workers[index].submit(_attempt, jobs[name]).result()
                except loky.BrokenProcessPool:
                    if stopping:
                        break
                    workers[index] = new_worker()
            return name, KILLED
        finally:
            idle.put(index)

    threads = ThreadPoolExecutor(count)
    try:
        yield from (future.result() for future in as_completed([threads.submit(run, name) for name in jobs]))
    finally:
        stopping = True
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.shutdown(kill_workers=True)


def _on_ray(jobs: Jobs, address: str) -> Outcomes:
    with naming_extras():
        import ray
    ours = not ray.is_initialized()
    if ours:
        if address == "local":  # Ray would start a cluster that listens on every interface
            raise InputError("give a running Ray cluster's address; local cores need no option")
        try:
            ray.init(address, log_to_driver=False)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"cannot reach the Ray cluster {address}: {one_line(error)}") from None
    try:
        task = ray.remote(num_cpus=1, max_retries=TRIES - 1)(_attempt)
        names = {task.remote(job): name for name, job in jobs.items()}
        while names:
            [done], _ = ray.wait(list(names))
            try:
                yield names[done], ray.get(done)
            except ray.exceptions.RayError as error:
                yield (
                    names[done],
                    KILLED if isinstance(error, ray.exceptions.WorkerCrashedError) else one_line(error),
                )
            del names[done]
    finally:
        if ours:
            ray.shutdown()
