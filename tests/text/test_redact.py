import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TOKEN

from claude_memory.text import redact

SECRETS = [
    *(
        (text, "hunter22x")
        for text in (
            "DB_PASSWORD_PROD=hunter22x",
            "SECRET_KEY_BASE=hunter22x",
            "PASS=hunter22x",
            "The API key is `hunter22x`",
            "**Password:** hunter22x",
            r"{\"password\": \"hunter22x\"}",
            "postgres://u:a/hunter22x@db",
            "sshpass -p hunter22x ssh",
            "PASSWORD=ab&c;hunter22x",
            "a <private> hunter22x</private>",
        )
    ),
    ("- password: swordfish", "swordfish"),
    (f"key {TOKEN} here", TOKEN),
    ("ghp_" + "a1B2" * 9, "a1B2a1B2"),
    ("id AKIA" + "ABCDEFGH12345678", "ABCDEFGH"),
    ("export API_KEY=plainword", "plainword"),
    ("export STRIPE_KEY=zz81kkq0pp", "zz81kkq0pp"),
    ('DB_PASSWORD="two words"', "two words"),
    ('{"client_secret": "opensesame"}', "opensesame"),
    ("db:\n  password: opensesame\n", "opensesame"),
    ("the password is hunter22", "hunter22"),
    ("postgres://app:p@ss@db.example/shop", "p@ss"),
    ("https://example.invalid/x?access_token=abcdef&b=1", "abcdef"),
    ("https://zz81kkq0ppzz81kkq0pp77@example.invalid/repo.git", "zz81kkq0pp"),
    ("Authorization: Bearer abc123def456ghi789", "abc123def456"),
    ("tool --token abc123xyz", "abc123xyz"),
    ("curl -u me:opensesame example.invalid", "opensesame"),
    ("-----BEGIN RSA PRIVATE KEY-----\nMIIEow\n-----END RSA PRIVATE KEY-----", "MIIEow"),
    ("a <PRIVATE>one <private>two</private> three</private> b", "three"),
    ("a <private>never closed", "never closed"),
]
HARMLESS = [
    'Use credentials: "include" in fetch',
    "The token is base64 encoded",
    "pad_token=eos_token",
    "TOKEN_TTL=3600",
    "Wrap secrets in <private> tags, then commit",
    "http://localhost:3000/@me",
    "redis-cli -p 6379",
    "Never log the token or the password",
    "Use a refresh token: short-lived ones are safer",
    "export API_KEY=$API_KEY",
    "password = os.environ['DB_PASSWORD']",
    "postgres://app:${DB_PASSWORD}@db/shop",
    "if token == expected",
    "set max_tokens=4096",
    "PRIMARY_KEY=id",
    "wrap secrets in `<private>` tags",
    "use task-runner-with-a-very-long-name here",
]


@pytest.mark.parametrize("text, secret", SECRETS)
def test_secrets_are_removed(text, secret):
    cleaned = redact.text(text)
    assert secret not in cleaned
    assert redact.text(cleaned) == cleaned


@pytest.mark.parametrize("text", HARMLESS)
def test_talk_of_secrets_is_left_alone(text):
    assert redact.text(text) == text


@given(st.text(), st.text())
def test_a_token_is_removed_from_any_text(before, after):
    assert TOKEN not in redact.text(f"{before} {TOKEN} {after}")


def test_no_way_in_stores_a_secret(user):
    user.repository(opt_in=True)
    leak = f"export API_KEY={TOKEN} and https://me:{TOKEN}@example.invalid <private>my-landlord</private>"
    identifier = user.rule(f"Deploy with {leak}", "--why", leak, "--tag", leak, "--source", leak)
    user.run("edit", identifier, "--outcome", leak)
    user.run("verify", identifier, "--evidence", "external_doc", "--link", leak)
    user.run("todo", "add", leak)
    user.run("checkpoint", "--task", leak)
    user.run("diary", "add", stdin=f"## Preferences\n- Use {leak}\n")
    session = user.session(f"From now on use {leak}").bash(leak, error=leak).reply(f"My mistake: {leak}")
    session.hook()
    user.hook("UserPromptSubmit", prompt=leak)
    user.run("hook", stdin=leak)
    user.learn()
    user.run("query", "deploy", "--diary")
    assert not user.files_holding(TOKEN) and not user.files_holding("my-landlord")
    assert user.files_holding("[redacted]")
