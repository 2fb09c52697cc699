"""Materialisations: each is written once, from a dialect's statements and an adapter's steps."""

from crossdock.materialize.build import Build, Hook, Job, Materialization, Outcome
from crossdock.materialize.rewriting import UNCHANGED, Rewriter

__all__ = ["UNCHANGED", "Build", "Hook", "Job", "Materialization", "Outcome", "Rewriter"]
