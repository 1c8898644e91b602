"""The refine loop, for any text, and the stop policy that bounds it. Neither knows about refunds."""

from makegood.domain.drafts import Draft
from makegood.domain.findings import Finding
from makegood.loop.refining import Checker, Refined, refine
from makegood.loop.stop import Standing, Stop, StopPolicy, StopReason

__all__ = ["Checker", "Draft", "Finding", "Refined", "Standing", "Stop", "StopPolicy", "StopReason", "refine"]
