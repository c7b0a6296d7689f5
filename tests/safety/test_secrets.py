from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import secret_settings
from benchmarks.masking import is_masked_whole
from nmemory.safety.secrets.masking import mask


def noise(length):
    return ("q7Zk2Xw9Lm4Rt8Vb" * 20)[:length]


def armour(edge, kind="RSA "):
    return f"-----{edge} {kind}PRIVATE" + " KEY-----"


KEYS = [
    "AKIA" + noise(16).upper(),
    "ghp" + "_" + noise(36),
    "github" + "_pat_" + noise(22) + "_" + noise(59),
    "glpat" + "-" + noise(20),
    "sk-" + "ant-api03-" + noise(90),
    "sk-" + noise(48),
    "sk_" + "live_" + noise(24),
    "xoxb" + "-1234567890-" + noise(24),
    "AIza" + noise(35),
    "npm" + "_" + noise(36),
    "hf" + "_" + noise(34),
    "SG." + noise(22) + "." + noise(43),
    "pul-" + "0f3a9c71" * 5,
    "dp.pt" + "." + noise(43),
    "eyJ" + noise(17) + ".eyJ" + noise(30) + "." + noise(43),
]
SETTINGS = [
    ("postgres://app:{}@db.invalid/x", "made-up-pw"),
    ("redis://:{}@cache.invalid:6379", "p/1@ss"),
    ("amqp://me@corp.invalid:{}@mq.invalid", "swordfish"),
    ("DB_PASSWORD={} make run", "swordfish"),
    ("export API_KEY='{}'", "made-up"),
    ("run password={} now", "s3cr3t_pass"),
    ("secret_key: {}", "made_up_value"),
    ("mysql://root:{}@db.invalid", "secret"),
    ("https://{}@git.invalid/x", noise(40)),
    ("MAPS_KEY={}", noise(24)),
    ("The password for the staging db is {}", "hunter2"),
    ("DEPLOY_TOKEN={}", "made_up_value"),
    ("db:\n  password: {}\n  port: 1", "swordfish"),
    ('{{"client_secret": "{}", "id": 3}}', "abcdef"),
    ('{{\\"password\\": \\"{}\\"}}', "swordfish"),
    ('password: str = "{}"', "correct horse battery"),
    ('os.environ["API_KEY"] = "{}"', "abcdef"),
    ("aws_secret_access_key = {}", noise(20) + "/" + noise(19)),
    ("The staging password is {}.", "hunter2"),
    ("**Password:** {}", "hunter2!"),
    ("mysql --password {} -h db", "hunter2"),
    ("Server=db;Pwd={};Port=1", "swordfish"),
    ("https://api.invalid/v1?token={}&page=2", noise(16)),
    ("//registry.invalid/:_authToken={}", noise(16)),
    ("mysqldump -u root -p{} shop", "swordfish"),
    ("[db]\nuser = app\ndb_password = {}\nport = 5432", "swordfish"),
    ('export API_KEY="{}"', "abc def 123"),
    ("<password>{}</password>", "hunter2"),
    ("Authorization: Bearer {}", noise(24)),
    ("Authorization: Basic {}", noise(18) + "=="),
    ("curl -s -u admin:{} https://api.invalid", "swordfish"),
    ("DB_PASSWORD={}", "ab(" + noise(12)),
    ("DB_PASSWORD={}", "abc;" + noise(12)),
    ('DB_PASSWORD="{}"', "{" + noise(12)),
    ("SECRET_KEY = '{}'", ")0ruve-%a-jv@h_&" + noise(12)),
    ("postgres://app:{}@db/x", "123#" + noise(12)),
    ("postgres://app:{}@db/x?owner=me@corp.invalid", "swordfish"),
    ('["A_PASSWORD={}", "B=1"]', "swordfish"),
    ('"A_PASSWORD={}\\nB=1"', "swordfish"),
    ("CREATE USER app WITH PASSWORD '{}';", "swordfish"),
    ("ALTER USER app IDENTIFIED BY '{}';", "swordfish"),
    ("define('DB_PASSWORD', '{}');", "hunter2"),
    ("ENV DB_PASSWORD {}", "hunter2"),
    ("machine h login me password {}", "hunter2"),
    ("Authorization: Bearer {}", "made-up-token-1"),
    ("\x1b[1mtoken\x1b[0m: \x1b[32m{}\x1b[0m", noise(16)),
    ("| user | password | note |\n|-|-|-|\n| a | - | b |\n| bob | {} | x |", "hunter2"),
    ("测试库密码：{}，请勿外传", noise(10)),
    ("пароль: {}", noise(10)),
    ("password：{}", noise(10)),
    ("İİ senha: {}", "girassol9"),
    ("net use Z: \\\\nas\\share /user:bob {}", noise(14)),
    ("snmpwalk -v2c -c {} router1", noise(14)),
    ("mc alias set s3 https://minio.example.com admin {}", noise(14)),
    ("Mount it with `anytool attach box {}`.", noise(14)),
    ("anytool --x={} \\\n  box", noise(14)),
    ("Data Source=db;User=a;X={};Y=1", noise(14)),
    ("db.example.org,sa,{}", noise(14)),
    ("https://hooks.slack" + ".com/services/T01/B02/{}", noise(24)),
]
HARMLESS = [
    "def login(given):\n    password = entered\npassword = password\npassword = oldPassword",
    'mysql -u root -p shop; mysql -p"$DB_PASSWORD"; docker run --name mysql -p3306:3306 mysql',
    "Fixed in 9f3c2ab7; see auth/token_store.py:41; the task-runner reads $API_KEY",
    "commit da39a3ee5e6b4b0d3255bfef95601890afd80709, run 123e4567-e89b-12d3-a456-426614174000",
    "API_KEY=$API_KEY PASSWORD=${DB_PASSWORD} TOKEN=$(cat token) SECRET=<secret>",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "postgres://app:${PGPASSWORD}@db.invalid/x and postgres://user:password@host/db",
    "http://localhost:8080/users/@me ssh://git@host.invalid:22/repo git@host.invalid:a/b.git",
    "connect(password=password, token=self.token, api_key=key)",
    'password = os.environ["DB_PASSWORD"]\nsecret = load_secret()\ntoken = tokens[0]',
    "def login(password: str, token: Optional[str] = None): ...",
    'getpass("Password: "), print("done")',
    "max_tokens=4096 password_file=/run/secrets/db PWD=/home/app private_key: ~/.ssh/id",
    "Password: must be twelve characters. The token is base64-encoded.",
    'eos_token = "</s>"; token = "identifier"; sort_key = "name"; bypass=always',
    f'CACHE_KEY={noise(24)} object_key={noise(24)} PAD_TOKEN = "pad"',
    'login(\n    password=db_password\n)\n{\n    "secret": value\n}',
    "bin/rotate-password:1200-1230",
    "arn:aws:secretsmanager:eu-west-1:1:secret:prod-db1",
    "task-runner-configuration-for-staging uses sk-learn and Bearer authentication",
    f"The file starts with {armour('BEGIN')} and is never committed.",
]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
@pytest.mark.parametrize("frame", ["{}", "use {}.", '"a\\n{}"', "钥匙{}", "KEY_TOKEN={}"])
def test_known_key_formats_are_masked_whole(key, frame):
    assert mask(frame.format(key)) == (frame.format("[masked]"), 1)


@pytest.mark.parametrize(("frame", "secret"), SETTINGS)
def test_only_the_value_of_a_setting_is_masked(frame, secret):
    assert mask(frame.format(secret)) == (frame.format("[masked]"), 1)


@pytest.mark.parametrize("joint", ["\n", "\r\n", "\\n", " ", "\n> "])
def test_a_private_key_is_masked_however_it_was_pasted(joint):
    key = joint.join([armour("BEGIN"), noise(64), noise(30) + "+/", "Ab==", armour("END")])
    assert mask(f"before {key} after") == ("before [masked] after", 1)


def test_a_private_key_cut_short_is_masked_up_to_the_prose():
    text = f"{armour('BEGIN', '')}\n{noise(64)}\n{noise(64)}\nand so on"
    assert mask(text) == ("[masked]\nand so on", 1)


@pytest.mark.parametrize("text", HARMLESS)
def test_references_code_and_prose_pass_unchanged(text):
    assert mask(text) == (text, 0)


def test_what_only_looks_like_a_secret_passes_unchanged():
    lines = Path(__file__).with_name("not_secrets.txt").read_text("utf-8").splitlines()
    assert len(lines) > 100
    assert [mask(line)[0] for line in lines if mask(line)[1]] == []


def test_random_secrets_are_masked_whole_in_every_setting():
    shares = {}
    for kinds, setting in secret_settings.EARLIER + secret_settings.NEWEST:
        secrets = secret_settings.secrets(kinds, setting, each=1)
        shares[setting] = sum(is_masked_whole(setting, it)[0] for _, it in secrets) / len(secrets)
    assert [setting for setting, share in shares.items() if share < 0.7] == []
    assert sum(shares.values()) / len(shares) >= 0.99


@pytest.mark.parametrize("key", KEYS[:3])
def test_a_key_is_masked_between_colour_codes(key):
    coloured = f"\x1b[1m{key[:4]}\x1b[0m{key[4:]}\x1b[K"
    assert mask(coloured) == ("\x1b[1m[masked]\x1b[K", 1)


@pytest.mark.parametrize(
    "text",
    ["DB_PASSWORD=[masked];rest", "existingSecret: [masked]", "token is [masked] 4xq7Zk2Xw9"],
)
def test_what_was_masked_before_is_left_alone(text):
    assert mask(text) == (text, 0)


def test_a_long_value_is_masked_to_its_end():
    for frame in ("API_TOKEN={}", 'secret = "{}"'):
        assert mask(frame.format(noise(300) * 30)) == (frame.format("[masked]"), 1)


def test_a_chain_of_quotes_does_not_unravel_one_pass_at_a_time():
    masked, count = mask('PWD="' * 50)
    assert (count, mask(masked)) == (1, (masked, 0))


def test_an_unclosed_string_of_escapes_does_not_hang_the_masking():
    assert mask('password = "' + r"\x00" * 70)[1] <= 1


def test_each_secret_counts_once():
    assert mask(f"{KEYS[0]} and {KEYS[1]}") == ("[masked] and [masked]", 2)


PIECES = [*KEYS[:3], *"=:\"' \n@/\\[]-", "password", "TOKEN", "://", "x1y2z3", "[masked]", "\ud800"]
PIECES += [noise(12), " is the ", "<private>", "</private>", "`", "\x1b[1m", "密码", "|", ","]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join))
def test_masked_text_is_a_fixed_point(text):
    masked, count = mask(text)
    assert mask(masked) == (masked, 0)
    assert (count == 0) == (masked == text)


@pytest.mark.parametrize("before", ["", "test a === b && ", "cd api &&(make) && "])
@pytest.mark.parametrize("secret", ["Xk9fQ2mLp7ZrT4vB8nWc", "Xk9fQ2){mLp7ZrT4vB8nWc"])
def test_a_commands_secret_is_masked_beside_what_looks_like_minified_code(before, secret):
    assert secret not in mask(f"{before}./connect.sh --host db '{secret}'")[0]
