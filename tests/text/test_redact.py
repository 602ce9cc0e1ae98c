import time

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

# One shape a line. The made-up values are joined in at run time, so that no scanner takes them for leaks.
VALUES = {"§": "zq81" + "Kv7mw3Xp", "¶": "sword" + "fish", "¤": "4829" + "1736"}
SHAPES = r"""
the password is: §
the password is: ¶
the password is ¶.
the password is "¶ and chips"
my token's §
my token’s §
pw §
pw: ¶
the password for staging is §
the password for the admin user: §
the password was §
I changed the password to §
password is now §
log in with password § please
the passcode is ¤
PIN: ¤
password - §
password -> §
here is the API key: §
my key is §
Password:⏎§
creds: admin/§
Rotate API key: §
| password | § |
**API key**: `§`
DB_PASSWORD    = ¶
DB_PASSWORD        := ¶
API_TOKEN ?= §
api_key: str = "¶"
password: Optional[str] = "¶"
password: str | None = '¶'
const apiKey: string = "¶";
const TOKEN: &str = "§";
var password string = "¶"
char password[] = "¶";
password = b"¶"
password = SecretStr("¶")
password = '''¶'''
'password' => '¶',
password <- "¶"
config["password"] = "¶"
os.environ.setdefault("API_KEY", "§")
os.getenv("DB_PASSWORD", "§")
define('DB_PASSWORD', '§');
#define WIFI_PASSWORD "¶"
user.setPassword("§")
if password == "§":
connect(user="app", password="¶")
password: ¶ # staging
password: correct horse ¶
password: |⏎  ¶⏎user: app
clientSecret: ¶
client-key-data: §
{"password":"a\"¶"}
{"password": ¤}
{"auth": "§"}
{"accessToken": "¶"}
secret_key = '¶'
<password>¶</password>
<wsse:Password Type="text">¶</wsse:Password>
<password><![CDATA[¶]]></password>
<add key="ApiKey" value="¶"/>
<key>Password</key>⏎<string>¶</string>
spring.datasource.password=¶
PGPASSWORD=¶ psql
MYSQL_PWD=¶
PASSWORD2=¶
password=¶secret
PASSWORD=$§
ENV DB_PASSWORD ¶
DB_PASSWORD=${DB_PASSWORD:-§}
machine example.invalid login me password ¶
machine example.invalid⏎  login me⏎  password ¶
//example.invalid/:_authToken=¶
_auth=§==
db.example:5432:shop:app:§
requirepass ¶
CREATE USER app WITH PASSWORD '¶';
alter role app encrypted password '¶';
CREATE USER app IDENTIFIED BY '¶';
ALTER USER app IDENTIFIED WITH caching_sha2_password BY '¶';
SET PASSWORD FOR app = '¶';
Cookie: theme=dark; sid=§
Set-Cookie: session=¶; HttpOnly
curl -H 'Cookie: a=§; b=§' example.invalid
curl -b 'sid=§' example.invalid
X-Api-Key: ¶
PRIVATE-TOKEN: §
Authorization: §
{"Authorization": "Basic §"}
Proxy-Authorization: ApiKey §
https://example.invalid/?key=¶
https://example.invalid/?a=1&sig=§&b=2
https://example.invalid/?X-Amz-Signature=§
https://example.invalid/callback?code=§
redis://:¶@cache
Server=db;Uid=app;Pwd=¶;
Server=db;Pwd={¶;1};
AccountName=a;AccountKey=§==
app:¶@tcp(db:3306)/shop
jdbc:oracle:thin:app/¶@db
tool --password ¶
tool --api-key=¶
mysql -u app -p¶
docker login -u me -p ¶
mongosh -u app -p ¶
sqlcmd -U sa -P ¶
redis-cli -a ¶
keytool -storepass ¶
openssl rsa -passin pass:¶
echo ¶ | docker login --password-stdin
gh secret set NAME --body §
aws configure set aws_secret_access_key §
ConvertTo-SecureString "¶" -AsPlainText
kubectl create secret generic db --from-literal=password=¶
- name: DB_PASSWORD⏎  value: ¶
{"name": "API_TOKEN", "value": "¶"}
requests.get(url, auth=("me", "§"))
"""
SURVIVORS = r"""
Rotate API key: run `make rotate`
Rotate API key: `make rotate`
Reset password: `./scripts/reset.sh`
Get the token: gh auth token
API key: see the team vault
Password: ask the on-call engineer
Secrets: never commit them
the password is required
the password is hashed with bcrypt
the password is incorrect.
The token is expired
the key is idempotency
The cache key is user123
the token's lifetime is short
Hash the password with argon2id
Hash the password to sha256
password must have 12 characters
password reset flow
tests pass: 120
first pass: collect the names
bypass=true
pass --force to overwrite
Pin python3.11 in CI
pin: 1.2.3
password: str
privateKey: Uint8Array
pass user123 to the function
password: minimum length 12
password: SecretStr
api_key: str | None = None
password: z.string().min(8)
password = getpass("Password: ")
password = form.password
self.password = password
connect(password=db_password)
token = await fetchToken()
const apiKey = process.env.API_KEY
token: ${{ secrets.GITHUB_TOKEN }}
password: "{{ vault_password }}"
password: <your password>
API_KEY=your_api_key_here
API_KEY=
PASSWORD=$(pass show db)
PASSWORD=`cat secret.txt`
PASSWORD_FILE=/run/secrets/db
PASSWORD_MIN_LENGTH=12
secretName: tls-cert-2024
id-token: write
secrets: inherit
tokenizer = "gpt2-large"
key={item.id}
sorted(rows, key=len)
key: user-profile-v2
<input type="password" name="password">
<label>Password</label>
fields = ["password", "email"]
read -s -p "Password: " answer
cat /etc/passwd | cut -d: -f1
PWD=/home/me/project
docker login --password-stdin example.invalid
Use the --password flag
mysql -u root -p shop
ssh -p 2222 host
docker run -u 1000:1000 image
Cookie: set SameSite=Lax on all
Authorization: Bearer $TOKEN
Authorization: role-based
https://example.invalid/?page=2&sort=name
- name: DB_PASSWORD⏎  valueFrom:⏎    secretKeyRef:⏎      key: password
password:⏎  required: true
ALTER USER app WITH PASSWORD :'password';
"""


def lines(block):
    return [line.replace("⏎", "\n") for line in block.strip().split("\n")]


def filled(shape):
    return shape.translate(str.maketrans(VALUES))


@pytest.mark.parametrize("shape", lines(SHAPES))
@pytest.mark.parametrize("setting", ["{}", "Some words first.\n{}\nAnd some after."])
def test_a_labelled_secret_is_removed(shape, setting):
    cleaned = redact.redact_text(setting.format(filled(shape)))
    assert [secret for secret in VALUES.values() if secret in cleaned] == []
    assert redact.redact_text(cleaned) == cleaned


def test_only_the_secret_goes():
    assert redact.redact_text(filled('{"password": "¶", "user": "me"}')) == '{"password": "[redacted]", "user": "me"}'
    assert redact.redact_text(filled("/x?token=§&page=2")) == "/x?token=[redacted]&page=2"


def test_a_long_secret_goes_whole():
    assert redact.redact_text(filled("password=" + "§" * 1000 + " next")) == "password=[redacted] next"


def test_a_field_is_judged_by_its_name():
    fields = {"dbPassword": filled("¶"), "token_url": "/login", "key": "style"}
    assert redact.redact_json([fields]) == [fields | {"dbPassword": redact.REDACTED}]


@given(st.lists(st.sampled_from([*filled(SHAPES).split(), *" \n\"'=", "<private>", "</private>"])), st.booleans())
def test_twice_is_the_same_as_once(pieces, spaced):
    cleaned = redact.redact_text((" " if spaced else "").join(pieces))
    assert redact.redact_text(cleaned) == cleaned


@pytest.mark.parametrize("unit", ["token=", "key", " ", "password is ", "curl ", "://a:", "Cookie: ", "eyJ_", 'pw="'])
def test_huge_input_does_not_stall_a_hook(unit):
    started = time.process_time()
    redact.redact_text("password" + unit * (200_000 // len(unit)))
    assert time.process_time() - started < 5


@pytest.mark.parametrize("text, secret", SECRETS)
def test_secrets_are_removed(text, secret):
    cleaned = redact.redact_text(text)
    assert secret not in cleaned
    assert redact.redact_text(cleaned) == cleaned


@pytest.mark.parametrize("text", HARMLESS + lines(SURVIVORS))
def test_talk_of_secrets_is_left_alone(text):
    assert redact.redact_text(text) == text


@given(st.text(), st.text())
def test_a_token_is_removed_from_any_text(before, after):
    assert TOKEN not in redact.redact_text(f"{before} {TOKEN} {after}")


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
    assert not user.files_holding(TOKEN)
    assert not user.files_holding("my-landlord")
    assert user.files_holding("[redacted]")
