"""The traits and costs of the primitives that have any."""

from autograd_core.primitive import PRIMITIVES, Trait

_BASES = "eigh_vectors eig_vectors singular_vectors qr_basis orthogonal_complement"
_SPECTRA = "eigvalsh eigvals svdvals pinv sqrtm"
_ELIMINATIONS = "solve inv cofactor det det_sign log_abs_det cholesky lu_rows"

_TRAITS = {
    Trait.DECOMPOSES: f"{_BASES} {_SPECTRA} {_ELIMINATIONS}",
    Trait.CHOOSES_BASIS: _BASES,
    Trait.PIECEWISE_CONSTANT: "floor ceil trunc rint floor_divide sign heaviside argmax argmin",
    Trait.EXPONENTIAL: "exp exp2 expm1 sinh cosh",
}
_COSTS = {10: f"{_BASES} {_SPECTRA} expm dft", 3: _ELIMINATIONS, 1: "index_put"}


def declare() -> None:
    """Call it once every family of primitives is defined."""
    for trait, names in _TRAITS.items():
        for name in names.split():
            PRIMITIVES[name].traits |= {trait}
    for cost, names in _COSTS.items():
        for name in names.split():
            PRIMITIVES[name].cost = cost
