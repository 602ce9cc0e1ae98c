import pytest
from helpers.diary import captured


@pytest.mark.parametrize(
    ("output", "signature"),
    [
        ("a.ts(1,2): error TS2304: Cannot find name 'x'.\nELIFECYCLE Command failed", "TS2304"),
        (f"  3:1  error  {'long ' * 50} no-unused-vars\ntask failed", "no-unused-vars"),
        ("Error: cannot open /tmp/a1.db on port 80", "error cannot open on port"),
        ("task failed", ""),
    ],
)
def test_a_failures_signature(user, output, signature):
    assert captured(user.session().bash("make", error=output)).lines_of_kind("failed")[0].signature == signature
