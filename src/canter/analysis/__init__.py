"""Read runs and studies, and make figures, tables and reports of them."""

from canter.analysis import figures
from canter.analysis.outputs import report
from canter.analysis.study import Study

__all__ = ["Study", "figures", "report"]
