"""C++ source: preprocessed in place, split into declarations, and lowered one function at a time."""
