"""What C++ names mean: the standard library, and the structs and functions of reviewed source."""
