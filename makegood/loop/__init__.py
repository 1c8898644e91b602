"""The stop policy, the tool loop and the refine loop. None of them knows about refunds."""

from makegood.domain.findings import Finding
from makegood.loop.refining import Checker, Draft, Refined, refine
from makegood.loop.stop import StopPolicy

__all__ = ["Checker", "Draft", "Finding", "Refined", "StopPolicy", "refine"]
