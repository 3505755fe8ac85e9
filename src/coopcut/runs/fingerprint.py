"""Telling whether an earlier run's work still holds."""

import hashlib

from dask.tokenize import tokenize

from coopcut.io.units import parse_spacing
from coopcut.runs.job import Job
from coopcut.runs.summary import Row
from coopcut.runs.version import installed_version


def fingerprint(job: Job, format: str) -> str:
    """Return a hash of all that a mask depends on, apart from its own files."""
    model = job.model and hashlib.sha256(job.model.to_bytes()).hexdigest()
    spacing = None if job.spacing is None else parse_spacing(job.spacing)
    settings = job.full_settings().model_dump()
    rest = vars(job) | {"model": model, "spacing": spacing, "settings": settings}
    del rest["measuring"]
    return tokenize(rest, format, installed_version(), list(vars(Row(""))))
