"""Source in, operators and findings out. Importing this package loads neither NumPy nor libcst."""
