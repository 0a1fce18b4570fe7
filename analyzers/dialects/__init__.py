"""How each framework declares operators, and the conventions of its engine."""
