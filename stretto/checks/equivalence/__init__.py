"""Looks for an input on which a second program does not refine a first. Finding none proves nothing.

Where the first program is defined, the second must be too, and must give the same results, leave
the same visible memory, and make the same external calls, volatile and atomic accesses in order.
"""

from stretto.checks.equivalence.checker import EquivalenceChecker as EquivalenceChecker
from stretto.checks.equivalence.checker import check_equivalence as check_equivalence
from stretto.checks.equivalence.report import Difference as Difference
from stretto.checks.equivalence.report import FunctionReport as FunctionReport
from stretto.checks.equivalence.report import Report as Report
from stretto.checks.equivalence.report import Verdict as Verdict
