from pathlib import Path

from tests.tool_reference import PAGE, SCHEMAS, reference, schemas


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run python -m tests.tool_reference"


def test_the_schemas_that_the_server_lists_first_are_current():
    assert Path(SCHEMAS).read_text(encoding="utf-8") == schemas(), (
        "Run python -m tests.tool_reference"
    )
