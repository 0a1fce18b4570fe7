"""Python and C++, each lowered to one small tree that keeps source spans."""
