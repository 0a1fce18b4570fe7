"""Shapes that an author writes down are tried, however they are written."""

import pytest

from analyzers.inputs.axes import first_shape
from tests.torch_dialect.sources import function, result_of


@pytest.mark.parametrize(
    ("text", "axes"),
    [
        (" (torch.Tensor): queries of shape `[B, T, H]`.", ["B", "T", "H"]),
        (" (Tensor, optional): (n, 2 * d + 1)", ["n", "2 * d + 1"]),
        (": N x C x 3", ["N", "C", "3"]),
        (": shape (d,)", ["d"]),
        (": values in [0, 1] (see below)", None),
        (": the result of f(x, y)", None),
    ],
)
def test_a_shape_is_told_from_other_brackets(text, axes):
    assert first_shape(text) == axes


PRODUCT = 'ctx.save_for_backward(w); return torch.einsum("bnij,jkcin->bck", x, w)'
WRITTEN = {
    "comment": ("x, w", "# x: (b, n, i, j)\n# w has shape [j, k, c, i, n]\n"),
    "docstring": ("x, w", '"""\nx (Tensor): b x n x i x j\nw (Tensor): j x k x c x i x n\n"""\n'),
    "annotation": ('x: Float[Tensor, "b n i j"], w: Float[Tensor, "j k c i n"]', ""),
    "unpacking": ("x, w", "_, n, i, j = x.shape\nj, _, _, i, n = w.size()\n"),
}


@pytest.mark.parametrize("form", WRITTEN)
@pytest.mark.parametrize(("sign", "verdict"), [("", "verified"), ("-", "wrong")])
def test_shapes_that_no_search_would_find_are_read(form, sign, verdict):
    parameters, above = WRITTEN[form]
    backward = f'return {sign}torch.einsum("bck,jkcin->bnij", g, *ctx.saved_tensors), None'
    assert result_of(function(parameters, above + PRODUCT, backward)).verdict == verdict
