"""Where a run's work is done."""

from dataclasses import dataclass

from coopcut.runs.cluster import ClusterPool
from coopcut.runs.local import LocalPool
from coopcut.runs.runner import Pool


@dataclass(frozen=True)
class Resources:
    """The most processes and bytes to use here, or else the address of a Dask scheduler."""

    workers: int | None
    memory: float | None
    scheduler: str | None

    def pool(self, tasks: int, usual_need: float, are_alike: bool = False) -> Pool:
        """Return the workers for so many tasks, each of which needs about so many bytes."""
        if self.scheduler:
            return ClusterPool(self.scheduler)
        return LocalPool(tasks, usual_need, self.workers, self.memory, are_alike)
