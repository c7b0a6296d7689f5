import pytest

from nmemory.records.errors import NMemoryError
from nmemory.safety.private_blocks import blank_private
from nmemory.safety.secrets.masking import mask


@pytest.mark.parametrize(
    ("text", "kept", "blocks"),
    [
        ("Initech <private>rep leaves</private>", "Initech", 1),
        ("a <PRIVATE>x</Private> b <private >y</private > c", "a b c", 2),
        ("a <private>x <private>y</private> z</private> b", "a b", 1),
        ("a <private>x\n\ny", "a", 1),
        ("a <private>x <private>y</private> z", "a", 1),
        ('a\n<private reason="hr">\nx\n</private>\nb', "a\nb", 1),
        ("it`s <private>x</private> and `code`", "it`s and `code`", 1),
        ("`a`<private>x</private>`b`", "`a``b`", 1),
        ("run `deploy --as <private>x</private>` now", "run `deploy --as ` now", 1),
        ("```\nkey <private>x</private>\n```", "```\nkey \n```", 1),
        ("a<Private>x</Private>", "a", 1),
        ("<private>x</private>", "", 1),
        ("<pri<private>x</private>vate>y", "<pri[masked]vate>y", 1),
    ],
)
def test_a_private_block_is_dropped(text, kept, blocks):
    assert mask(text) == (kept, blocks)
    assert mask(kept) == (kept, 0)


@pytest.mark.parametrize(
    "text",
    [
        "Wrap it in `<private>` and `</private>` to keep it out",
        "Text in `<private>…</private>` is dropped",
        "The ``<private>`` tag, or `the <private> tag`",
        "ssh -i <private key> and <PrivateRoute> and <private-ip>",
        "load returns PKey<Private>, so keep it",
        "a stray </private> tag",
    ],
)
def test_a_mention_of_the_tag_survives(text):
    assert mask(text) == (text, 0)


def test_a_secret_that_a_block_parted_from_its_name_is_masked():
    assert mask("DB_PASSWORD=<private>x</private>" + "swordfish") == ("DB_PASSWORD=[masked]", 2)


def test_a_block_can_leave_a_marker():
    assert mask("a <private>x</private> b", mark_private=True) == ("a [masked] b", 1)


def test_in_a_file_each_line_keeps_its_number():
    assert blank_private("a\n<private>\nx\n\ny</private>\nb") == ("a\n\n\n\n\nb", 1)


@pytest.mark.parametrize(
    "later", ["- Never push", "<private>x</private>", "a <private>x</private> b"]
)
@pytest.mark.parametrize("line", ["- Logs show <private> for strings", "<private> is shown"])
def test_a_lone_tag_amid_text_does_not_silently_take_the_rest_of_a_file(line, later):
    with pytest.raises(NMemoryError, match="line 2 is never closed"):
        blank_private(f"# Logs\n{line}\n\n{later}")


@pytest.mark.parametrize("end", ["<private>\r\nx\ny", "<private>x\n", "<private>x\ny</private>"])
def test_a_block_may_still_run_to_the_end_of_a_file(end):
    assert blank_private(f"a\n{end}")[0].strip() == "a"
