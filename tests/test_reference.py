"""docs/reference.md says what the code says."""

import runpy
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def test_the_reference_is_current():
    generated = runpy.run_path(str(DOCS / "generate_reference.py"))["reference"]()
    # Versions of argparse break lines in different places.
    assert (DOCS / "reference.md").read_text(encoding="utf-8").split() == generated.split(), "run `make reference`"
