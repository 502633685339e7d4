"""Watch a cluster, so that no wait for it lasts for ever, and no worker joins unchecked."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Self

from distributed import Client

from data_catalog.storage.errors import StorageUnavailable
from roca.errors import InputError
from roca.runtime.remote import OpaqueCall
from tasks.remote_cluster import check_versions
from tasks.workers import ANSWER_SECONDS, ClusterUnavailable, Patience, Worker, find_obstacle, list_workers

_LOOK_SECONDS = 2
_CLOSE_SECONDS = 10


class ClusterWatch:
    """Looks at the cluster every few seconds. If it can do no more, closes the client, which ends every wait on it."""

    def __init__(self, client: Client, checks_versions: bool) -> None:
        self.client = client
        # While all are restarting, these are the last that were seen. Tasks wait for whichever comes back.
        self.workers: list[Worker] = []
        self.needs_gpu = False
        self._checks_versions = checks_versions
        self._requirement: Callable[[], None] | None = None
        self._patience = Patience()
        self._failure: Exception | None = None
        self._looking = threading.RLock()
        self._stopped = threading.Event()

    def __enter__(self) -> Self:
        self.look()
        threading.Thread(target=self._keep_looking, name="roca-cluster-watch", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopped.set()

    def look(self) -> None:
        """List the workers and check the new ones. Raises if the cluster can do no more, now and ever after."""
        with self._looking:
            if self._failure is None:
                try:
                    self._look()
                except (InputError, ClusterUnavailable) as error:
                    self._give_up(error)
            if self._failure:
                raise self._failure from None

    @contextlib.contextmanager
    def requiring(self, check: Callable[[], None]) -> Iterator[None]:
        with self._looking:
            self.look()
            self._run_check(check, [worker.address for worker in self.workers])
            self._requirement = check
        try:
            yield
        finally:
            with self._looking:
                self._requirement = None

    def _keep_looking(self) -> None:
        with contextlib.suppress(InputError, ClusterUnavailable):
            while not self._stopped.wait(_LOOK_SECONDS):
                self.look()

    def _look(self) -> None:
        try:
            workers = list_workers(self.client)
            obstacle = find_obstacle(self.client, workers, self.needs_gpu)
        except Exception:
            # A client whose connection has broken fails in many ways.
            raise ClusterUnavailable("The Dask scheduler stopped answering.") from None
        known = {worker.address for worker in self.workers}
        joined = [worker.address for worker in workers if worker.address not in known]
        # One that does not answer now is for the scheduler to drop.
        with contextlib.suppress(OSError):
            if joined and self._checks_versions:
                check_versions(self.client, joined)
            if joined and self._requirement:
                self._run_check(self._requirement, joined)
        self.workers = workers or self.workers
        self._patience.bear(obstacle)

    def _run_check(self, check: Callable[[], None], workers: Sequence[str]) -> None:
        if not workers:
            return
        call = OpaqueCall(check, ())
        answers = self.client.run(call, workers=workers, on_error="return", callback_timeout=ANSWER_SECONDS)
        for address, answer in answers.items():
            if isinstance(answer, InputError | StorageUnavailable):
                raise type(answer)(f"On the Dask worker {address}: {answer}")

    def _give_up(self, failure: Exception) -> None:
        self._failure = failure
        if not self._stopped.is_set():
            with contextlib.suppress(OSError):
                self.client.close(timeout=_CLOSE_SECONDS)
