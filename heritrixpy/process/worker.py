"""The worker process, which runs the pipeline on each batch of captures that it is sent."""

from heritrixpy.process.messages import Answer, Command, Results, Setup, WorkerOSError
from heritrixpy.process.pipeline import Pipeline
from heritrixpy.util.child import serve


class Worker:
    _pipeline: Pipeline

    def answer(self, command: Command) -> Answer:
        if isinstance(command, Setup):
            self._pipeline = Pipeline(command, command.worker_number)
            return Results([])
        for prefix in command.prefixes:
            self._pipeline.scope.prefixes.add(prefix)
        try:
            return Results(self._pipeline.process(command.tasks))
        except OSError as error:
            return WorkerOSError(
                error.errno or 0, error.strerror or str(error), error.filename or ""
            )


if __name__ == "__main__":
    serve(Worker().answer, Command)
