"""One table of primitives per family, and the operations composed from them. `ops` gathers them all."""
