import pytest

from nmemory.exchange.ssh import parse
from nmemory.records.errors import NMemoryError


@pytest.mark.parametrize(
    ("spec", "place"),
    [
        ("me@box:/srv/m", ("me@box", "/srv/m")),
        ("box:-m", ("box", "./-m")),
        ("box:~/a:b", ("box", "./a:b")),
        ("me@[::1]:m", ("me@[::1]", "./m")),
        ("./a:b", None),
        ("mirror.sqlite3", None),
    ],
)
def test_a_spec_is_a_host_and_a_path_or_is_local(memory, spec, place):
    remote = parse(spec, memory.context)
    assert (remote and remote[:2]) == place


@pytest.mark.parametrize(
    "spec", ["-v:m", "me@-v:m", "a b:m", ":m", "box:", "box:dir/", "ssh://box/m", "box:a\nb"]
)
def test_nothing_that_could_be_an_option_or_a_second_command_passes(memory, spec):
    with pytest.raises(NMemoryError, match="host:path"):
        parse(spec, memory.context)
