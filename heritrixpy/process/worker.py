"""The worker process, which runs the pipeline on each batch of captures that it is sent."""

from collections.abc import Callable

from heritrixpy.process.messages import Answer, Command, OutOfMemory, Results, Setup, WorkerOSError
from heritrixpy.process.pipeline import Pipeline
from heritrixpy.util.child import limit_memory, serve


class Worker:
    _pipeline: Pipeline

    def __init__(self, limit_memory: Callable[[int], None] = lambda size: None) -> None:
        self._limit_memory = limit_memory

    def answer(self, command: Command) -> Answer:
        if isinstance(command, Setup):
            self._limit_memory(0)
            self._pipeline = Pipeline(command, command.worker_number)
            self._limit_memory(self._pipeline.settings.base.engine.worker_memory_bytes)
            return Results([])
        for prefix in command.prefixes:
            self._pipeline.scope.prefixes.add(prefix)
        try:
            return Results(self._pipeline.process(command.tasks))
        except MemoryError:
            return OutOfMemory()
        except OSError as error:
            return WorkerOSError(
                error.errno or 0, error.strerror or str(error), error.filename or ""
            )


if __name__ == "__main__":
    serve(Worker(limit_memory).answer, Command)
