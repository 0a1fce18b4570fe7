"""Programs: functions as lists of op descriptions, which can be printed, run and differentiated."""

from autograd_core.program.backward import append_backward
from autograd_core.program.description import OpDescription, Program, Variable
from autograd_core.program.tracing import trace

__all__ = ["OpDescription", "Program", "Variable", "append_backward", "trace"]
