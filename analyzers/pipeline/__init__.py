"""The way through: change, operators, verdicts, findings."""
