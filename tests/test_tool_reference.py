from tests.tool_reference import PAGE, reference


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run python -m tests.tool_reference"
