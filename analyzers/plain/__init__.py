"""Functions with no hand-written rule: where the framework's own differentiation goes wrong."""
