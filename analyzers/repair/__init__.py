"""From a fault to what its author needs: a small counterexample, the line at fault, and a checked fix."""
