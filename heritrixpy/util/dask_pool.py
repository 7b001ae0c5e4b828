"""A Dask cluster, behind the interface of `pool.Pool`.

Each worker is checked, and then each of its threads has one here that gives it a call at a time.
Left to itself, Dask would give work to a worker that has just joined and is unchecked, and would
blame a worker's death on every task that was queued there.
"""

import itertools
import logging
import re
import secrets
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from importlib.util import find_spec
from queue import Empty, PriorityQueue
from typing import Any, NamedTuple

from heritrixpy.util.calls import packed_call, result_of
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.version import VERSION

CONNECT_SECONDS = 10
SILENT_SECONDS = 60
FIRST_WORKER_SECONDS = 10
NEXT_WORKER_SECONDS = 60
"""How long to wait for another worker once the last has gone. A nanny restarts one in seconds."""
_MOST_DEATHS = 3
"""A call is given up once this many workers have died while they had it."""
_POLL_SECONDS = 0.5
_ADDRESS = re.compile(r"(?:(?:tcp|tls)://)?(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):(\d{1,5})/?")

# Tasks are expressions for `eval`, since the scheduler unpickles a task's function. This way it
# needs no heritrixpy, and a worker with another Python or another heritrixpy can still answer.
_ITS_VERSION = "__import__('pkgutil').resolve_name('heritrixpy.util.version:VERSION')"
_CALL = "__import__('pkgutil').resolve_name('heritrixpy.util.dask_worker:relay')(packed, tries)"


class _Call(NamedTuple):
    number: int
    packed: bytes
    tries: int
    answer: Future[bytes | None]
    deaths: int = 0


class _Gone(Exception):
    """The worker has died or left, or the pool is closed."""


def _connect(address: str) -> Any:
    if not (match := _ADDRESS.fullmatch(address)) or not 0 < int(match[1]) < 65536:
        raise UsageError(
            f"--dask needs a scheduler's address, such as tcp://HOST:8786, not {address!r}"
        )
    if not find_spec("distributed"):
        raise UsageError("--dask needs Dask; install it with: pip install 'heritrixpy[export]'")
    from distributed import Client

    # Dask logs a traceback for each broken connection, and warns of libraries that are not used.
    for name in ("distributed", "tornado", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    logging.getLogger("distributed.client").disabled = True
    warnings.filterwarnings("ignore", module="distributed")

    class ClosedByUs(Client):
        def __del__(self) -> None:
            """One that has failed to connect would wait here, and then print a traceback."""

    connected: Future[Any] = Future()

    def connect() -> None:
        try:
            client = ClosedByUs(  # type: ignore[no-untyped-call]
                address.rstrip("/"), timeout=CONNECT_SECONDS, set_as_default=False
            )
            connected.set_result(client)
        except Exception as error:
            connected.set_exception(error)

    # Dask's timeout does not cover its handshake, which a web server such as the dashboard ignores.
    threading.Thread(target=connect, daemon=True).start()
    try:
        return connected.result(3 * CONNECT_SECONDS)
    except Exception as error:
        why = "" if isinstance(error, OSError) else f" ({error})"
        if "ssl_context" in why:
            why = " (TLS needs Dask's distributed.comm.tls settings)"
        raise CrawlError(
            f"no Dask scheduler answers at {address}{why}; start one, or check the address"
        ) from None


class DaskPool:
    """Raises CrawlError if a worker fails a check. `say` is told of one that joins and fails."""

    def __init__(
        self, address: str, checks: Sequence[Callable[[], object]], say: Callable[[str], object]
    ) -> None:
        self._address, self._say = address.strip(), say
        self._checks = [packed_call(it) for it in (bool, *checks)]
        self._queue: PriorityQueue[_Call] = PriorityQueue()
        self._numbers = itertools.count()
        self._unanswered: set[Future[bytes | None]] = set()
        self._present: dict[str, int] = {}
        """The number of threads of each worker."""
        self._gone: dict[str, int] = {}
        """The first call that each dead worker lost, so that it is reported once."""
        self._threads: dict[str, threading.Thread] = {}
        self._refused: dict[str, str] = {}
        self._checked: set[str] = set()
        self._is_open = threading.Event()
        self._closing = threading.Lock()
        self._is_closed = threading.Event()
        self._error: BaseException | None = None
        self._client = _connect(self._address)
        try:
            self._admit_first()
        except BaseException:
            self.close()
            raise
        self._is_open.set()

    @property
    def size(self) -> int:
        return max(sum(self._present.values()), 1)

    def submit(self, request: bytes, *, tries: int) -> Future[bytes | None]:
        """The result is None if `tries` children of a worker die on this request."""
        answer: Future[bytes | None] = Future()
        self._unanswered.add(answer)
        answer.add_done_callback(self._unanswered.discard)
        self._queue.put(_Call(next(self._numbers), request, tries, answer))
        if self._error:
            self._fail(self._error)
        return answer

    def close(self) -> None:
        """The scheduler drops a client's tasks when it leaves."""
        with self._closing:
            self._is_closed.set()
        self._is_open.set()
        with suppress(Exception):
            self._client.close(timeout=2)

    def _fail(self, error: BaseException) -> None:
        self._error = self._error or error
        self._is_closed.set()
        for answer in self._unanswered.copy():
            with suppress(InvalidStateError):
                answer.set_exception(self._error)

    def _admit_first(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()
        while not self._is_closed.wait(0.01):
            present = self._present
            if present and present.keys() <= self._checked:
                break
        if self._refused:
            count = len(self._refused) - 1
            more = f" ({count} more cannot be used either)" if count else ""
            raise CrawlError(min(self._refused.values()) + more)
        if self._error:
            raise self._error

    def _workers(self) -> dict[str, int]:
        client = self._client
        try:
            return dict(client.sync(client.scheduler.ncores, callback_timeout=SILENT_SECONDS))
        except Exception:
            raise self._scheduler_gone() from None

    def _scheduler_gone(self) -> CrawlError:
        return CrawlError(
            f"the Dask scheduler at {self._address} has gone away; start it, and run this again"
        )

    def _watch(self) -> None:
        """Follows the workers as they come and go."""
        deadline = time.monotonic() + FIRST_WORKER_SECONDS
        try:
            while not self._is_closed.is_set():
                self._present = self._workers()
                self._threads = {at: it for at, it in self._threads.items() if it.is_alive()}
                for worker in self._present.keys() - self._threads.keys() - self._refused.keys():
                    self._threads[worker] = self._begin(self._admit, worker)
                if self._threads:
                    deadline = time.monotonic() + NEXT_WORKER_SECONDS
                elif time.monotonic() > deadline:
                    raise CrawlError(
                        f"the Dask scheduler at {self._address} has no workers to use; "
                        f"start some with: dask worker {self._address}"
                    )
                self._is_closed.wait(_POLL_SECONDS)
        except Exception as error:
            self._fail(error)

    def _evaluate(self, worker: str, expression: str, **names: object) -> Any:
        from distributed import KilledWorker

        key = f"heritrixpy-{secrets.token_hex(16)}"
        try:
            task = self._client.submit(eval, expression, names, key=key, workers=[worker])
        except Exception:
            raise self._scheduler_gone() from None
        try:
            while worker in self._present and not self._is_closed.is_set():
                with suppress(TimeoutError):
                    # Unlike the wait, fetching the result has no limit: it may be large.
                    task.exception(_POLL_SECONDS)
                    return self._fetch(task, worker)
        except KilledWorker:
            pass
        except CancelledError:
            raise self._scheduler_gone() from None
        finally:
            task.release()
        raise _Gone

    def _fetch(self, task: Any, worker: str) -> Any:
        """Dask would wait for ever to compute again a result whose worker has just died."""
        from asyncio import run_coroutine_threadsafe

        async def fetch() -> Any:
            return await self._client.gather(task, asynchronous=True)

        with self._closing:  # A closed client's loop would never start it, and Python would warn.
            if self._is_closed.is_set():
                raise _Gone
            fetching = run_coroutine_threadsafe(fetch(), self._client.loop.asyncio_loop)
        while worker in self._present and not self._is_closed.is_set():
            with suppress(TimeoutError):
                return fetching.result(_POLL_SECONDS)
        fetching.cancel()
        raise _Gone

    def _problem_of(self, worker: str) -> str:
        remedy = f"install heritrixpy {VERSION} there, and restart it"
        try:
            if (version := self._evaluate(worker, _ITS_VERSION)) != VERSION:
                return f"it has heritrixpy {version}; {remedy}"
            for check in self._checks:
                if (answer := self._evaluate(worker, _CALL, packed=check, tries=1)) is None:
                    return "the process that it starts for the work dies; see its log"
                result_of(answer)
        except (ImportError, AttributeError) as error:
            return f"it cannot load heritrixpy ({error}); {remedy}"
        except (CrawlError, RuntimeError) as error:
            self._workers()  # Raises if the cause is that the scheduler has gone.
            return str(error).strip().rpartition("\n")[2]
        return ""

    def _begin(self, work: Callable[[str], None], worker: str) -> threading.Thread:
        def run() -> None:
            try:
                work(worker)
            except _Gone:
                pass
            except OSError:
                self._fail(self._scheduler_gone())
            except Exception as error:
                self._fail(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _admit(self, worker: str) -> None:
        if problem := self._problem_of(worker):
            self._refused[worker] = f"the Dask worker {worker} cannot be used: {problem}"
            self._say(f"Warning: {self._refused[worker]}")
        self._checked.add(worker)
        self._is_open.wait()
        count = 0 if problem else self._present.get(worker, 0)
        for thread in [self._begin(self._feed, worker) for _ in range(count)]:
            thread.join()

    def _feed(self, worker: str) -> None:
        while worker in self._present and not self._is_closed.is_set():
            with suppress(Empty):
                self._run(worker, self._queue.get(timeout=_POLL_SECONDS))

    def _run(self, worker: str, call: _Call) -> None:
        answer = None
        try:
            answer = self._evaluate(worker, _CALL, packed=call.packed, tries=call.tries)
        except _Gone:
            if self._is_closed.is_set():
                raise
            if self._gone.setdefault(worker, call.number) == call.number:
                self._say(f"Warning: the Dask worker {worker} has gone; others take over its work")
            if call.deaths + 1 < _MOST_DEATHS:
                self._queue.put(call._replace(deaths=call.deaths + 1))
                raise
        with suppress(InvalidStateError):
            call.answer.set_result(answer)
