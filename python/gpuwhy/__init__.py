"""How much of the GPU did useful work, where the rest went, and which fix buys the most.

This package only drives the gpuwhy binary, which does all the analysis.
"""

from gpuwhy._binary import Error
from gpuwhy._profile import Profile, profile
from gpuwhy._report import Action, Category, Finding, Gpu, Group, Kernel, PlanEntry, Report, Saving, Site, report
from gpuwhy._step import step

__all__ = [
    "Action",
    "Category",
    "Error",
    "Finding",
    "Gpu",
    "Group",
    "Kernel",
    "PlanEntry",
    "Profile",
    "Report",
    "Saving",
    "Site",
    "profile",
    "report",
    "step",
]
