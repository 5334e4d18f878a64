"""Which products are fused with a sum."""

import pytest
from ir_support import Piece

from numba_rt.ir.passes.fusing import fuse_products

PARAMETERS = "double %a, double %b, double %c, ptr %out"


@pytest.mark.parametrize(
    ("operation", "wanted"),
    [
        ("fadd contract double %p, %c", 11),
        ("fsub contract double %p, %c", 1),
        ("fsub contract double %c, %p", -1),
    ],
)
def test_a_product_with_one_use_is_fused(operation, wanted):
    body = f"%p = fmul contract double %a, %b \n %r = {operation} \n store double %r, ptr %out"
    piece = Piece(PARAMETERS, body).apply(fuse_products)
    assert "fmuladd" in piece.text and "= fmul" not in piece.text
    assert piece.map(float, [2], [3], [5]) == [wanted]


@pytest.mark.parametrize(
    "between", ["store double %p, ptr %out", "br label %next \n next:"], ids=["used", "far"]
)
def test_other_products_may_never_be(between):
    body = f"""
        %p = fmul contract double %a, %b
        {between}
        %r = fadd contract double %p, %c
        store double %r, ptr %out
    """
    text = Piece(PARAMETERS, body).apply(fuse_products).text
    assert "fmuladd" not in text and "contract" not in text
