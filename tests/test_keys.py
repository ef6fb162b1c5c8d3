"""Keys in prompts and answers. All of them are made up, from a seed."""

import base64
import json
import random
import string
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalpack.redaction import Redactor, files_with_keys, holds_key, mask_keys

LETTERS, HEX = string.ascii_letters + string.digits, "0123456789abcdef"


def made_up(size, alphabet=LETTERS, seed=0):
    return "".join(random.Random(size + seed).choices(alphabet, k=size))


SHAPED = {
    "OpenAI": "sk-proj-" + made_up(156, LETTERS + "_-"),
    "OpenAI, older": "sk-" + made_up(48),
    "Anthropic": "sk-ant-api03-" + made_up(95, LETTERS + "_-"),
    "OpenRouter": "sk-or-v1-" + made_up(64, HEX),
    "DeepSeek": "sk-" + made_up(32, HEX),
    "Google": "AIzaSy" + made_up(33),
    "Gemini": "AQ.Ab8RN6" + made_up(44),
    "Google OAuth": "ya29." + made_up(120),
    "AWS": "AKIA" + made_up(16, string.ascii_uppercase + "234567"),
    "Bedrock": "ABSKQmVkcm9ja0FQSUtleS" + made_up(110, LETTERS + "+/"),
    "Azure": made_up(52) + "JQQJ99" + made_up(26),
    "Hugging Face": "hf_" + made_up(34, string.ascii_letters),
    "Groq": "gsk_" + made_up(52),
    "xAI": "xai-" + made_up(80),
    "Together": "tgp_v1_" + made_up(43),
    "Replicate": "r8_" + made_up(37),
    "NVIDIA": "nvapi-" + made_up(64),
    "Databricks": "dapi" + made_up(32, HEX),
    "Weights & Biases": "wandb_v1_" + made_up(77),
    "LangSmith": f"lsv2_pt_{made_up(32, HEX)}_{made_up(10, HEX)}",
    "GitHub": "ghp_" + made_up(36),
    "a webhook": f"hooks.slack.com/services/T{made_up(9)}/B{made_up(10)}/{made_up(24)}",
    "a web token": f"eyJ{made_up(30)}.eyJ{made_up(900)}.{made_up(43)}",
}
LABELLED = [
    "AZURE_OPENAI_API_KEY=@@",
    "export SPEECH_KEY='@@'",
    "OPENAI_API_KEY_2 = @@",
    '{"api_key": "@@"}',
    "{'apiKey':'@@'}",
    "api-key: @@",
    "api_key:\n  @@",
    'api_key: str = "@@"',
    'os.environ["CO_API_KEY"] = "@@"',
    'os.getenv("MISTRAL_API_KEY", "@@")',
    '["--api-key", "@@"]',
    "serve --api-key @@ --port 1",
    "Authorization: Bearer @@",
    "authorization: token @@",
    "-H 'Ocp-Apim-Subscription-Key: @@'",
    "My API key is @@",
    "**API key:** `@@`",
    "<password>@@</password>",
    "AccountName=a;AccountKey=@@;Suffix=b",
    "aws_secret_access_key = @@",
    "https://host/v1?key=@@&alt=json",
    "https://@@@host/repo.git",
]
CHOSEN = [
    ("postgres://ada:@@@db:5432/app", "hunter2"),
    ("https://ada:@@@example.org", "k9z"),
    ("redis://:@@@localhost", "winter"),
    ("mongodb+srv://ada:@@@cluster.host", "a%2Fb%20c7"),
    ("curl -s -u ada:@@ https://host", "hunter2"),
    ("Authorization: Basic @@", base64.b64encode(b"ada:hunter2").decode()),
    ("Server=db;User Id=ada;Password=@@;Encrypt=yes", "hunter2"),
    ("Pwd=@@;Uid=ada", "hunter2"),
    ("jdbc:postgresql://db/app?user=ada&password=@@", "winter"),
    ("host=db user=ada password=@@ dbname=app", "hunter2"),
    ("ada:@@@tcp(db:3306)/app", "hunter2"),
    ("jdbc:oracle:thin:ada/@@@db:1521:app", "hunter2"),
    ("mysql -h db -u ada -p@@ app", "hunter2"),
    ("mysqldump -uada -p'@@' app", "k9z!x"),
    ("mariadb --password=@@", "hunter2"),
    ("sshpass -p @@ ssh ada@host", "hunter2"),
    ("docker login -u ada -p @@ host", "hunter2"),
    ("mongosh -u ada --password @@", "hunter2"),
    ("redis-cli -h db -a @@", "hunter2"),
    ("sqlcmd -S db -U ada -P @@", "hunter2"),
    ("DB_PASSWORD=@@", "Winter2031"),
    ('"api_key": "@@"', "team-gateway-access-2031"),
]
DISGUISES = {
    "plain": str,
    "JSON": json.dumps,
    "JSON in JSON": lambda text: json.dumps(json.dumps(text).replace("/", "\\/")),
    "URL": lambda text: quote(text, safe=""),
    "URL in URL": lambda text: quote(quote(text, safe="")),
    "all escaped": lambda text: "".join(f"\\u{ord(each):04x}" for each in text),
    "HTML": lambda text: text.replace("&", "&amp;").replace('"', "&quot;").replace("'", "&#39;"),
}


def assert_found(text, secret):
    assert holds_key(text) and holds_key(json.dumps({"output": text}).encode())
    for masked in (mask_keys(text), Redactor().text(text)):
        assert "[redacted]" in masked and secret[-12:] not in masked


@pytest.mark.parametrize("provider", SHAPED)
def test_a_key_is_found_by_its_shape_whatever_it_is_glued_to(provider):
    key = SHAPED[provider]
    for before in ("", "key_", "mykey", "KEY", "7", "x-", "密钥", "\x1b[0;31m", "a\n", "x " * 900):
        assert mask_keys(f"{before}{key} ok") == f"{before}[redacted] ok"
        for disguise in DISGUISES.values():
            assert_found(disguise(f"{before[-9:]}{key} ok"), disguise(key).strip('\\"'))


@pytest.mark.parametrize("form", LABELLED)
def test_a_random_value_is_found_by_its_name(form):
    for value in (made_up(32, HEX), made_up(40), made_up(24, string.ascii_letters)):
        text = f"Use\n{form.replace('@@', value, 1)} now"
        assert mask_keys(text) == text.replace(value, "[redacted]")
        for disguise in DISGUISES.values():
            assert_found(disguise(text), disguise(value).strip('\\"'))


@pytest.mark.parametrize(
    "form",
    [
        '{"password": "@@"}',
        "password: @@",
        "connect(user='ada', passwd='@@')",
        "My password is @@",
        "The password for ada is @@",
        "DB_PASS=@@",
        "login --password @@",
        "CREATE USER ada IDENTIFIED BY '@@';",
        "- name: DB_PASSWORD\n  value: @@",
        "| password | @@ |",
        'source.setPassword("@@");',
        "Passwort: @@",
        "mot de passe : @@",
    ],
)
def test_a_short_random_password_is_found_by_its_name(form):
    for value in ("q7Lw2ZrT", "Hv4n&Tq8!wKc", "m3k9x2w7p4", "RkTzWqPxNvBd"):
        text = form.replace("@@", value)
        assert mask_keys(text) == form.replace("@@", "[redacted]")
        for disguise in DISGUISES.values():
            assert_found(disguise(text), disguise(value).strip('\\"'))


def test_a_password_in_an_address_may_hold_a_slash():
    assert mask_keys("postgres://ada:q7#Lw/2ZrT@db/main") == "postgres://ada:[redacted]@db/main"


@pytest.mark.parametrize(("size", "share"), [(8, 0.85), (12, 0.97), (16, 0.99)])
def test_few_random_passwords_pass_for_words(size, share):
    found = [holds_key(f"password: {made_up(size, seed=seed)}") for seed in range(1000)]
    assert sum(found) > share * len(found)


def test_a_password_in_an_answer_is_not_published(cli, tmp_path):
    cli("init", tmp_path)
    cli("build", tmp_path / "my-benchmark.toml", "--out", tmp_path)
    [suite], out = tmp_path.glob("suites/*/*.evalport.json"), tmp_path / "r.json"
    case = json.loads(suite.read_bytes())["test_cases"][0]
    answer = {"id": case["id"], "output": json.dumps({"password": "q7Lw2ZrT"})}
    (tmp_path / "a.jsonl").write_text(json.dumps(answer))
    cli("grade", suite, tmp_path / "a.jsonl", "--out", out)
    assert "KEY_FOUND" in cli("publish", out, "--repo", "a/b", "--dry-run", exit_code=1).stdout


@pytest.mark.parametrize(("form", "secret"), CHOSEN)
def test_a_secret_that_a_person_chose(form, secret):
    text = form.replace("@@", secret, 1)
    assert mask_keys(text) == form.replace("@@", "[redacted]", 1)
    assert_found(json.dumps(text), secret)


def test_a_private_key_needs_more_than_its_first_line():
    first, last = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
    body = "\n".join(made_up(64, seed=line) for line in range(25))
    assert mask_keys(f"a\n{first}\n{body}\n{last}\nb") == "a\n[redacted]\nb"
    assert_found(json.dumps(f"{first}\n{body}\n{last}"), body)
    assert not holds_key(f"The file starts with {first}\n...\n{last}")


@pytest.mark.parametrize(
    "text",
    [
        "password = input()\ntoken = tokenizer_for_gpt2_large.encode(text)",
        'api_key = os.environ["OPENAI_API_KEY"]\nsecret = settings.OAUTH2_CLIENT_SECRET',
        'api_key="YOUR_API_KEY", token="<paste-token-1234-there>", key="sk-your-api-key-goes-1234"',
        "HF_TOKEN=hf_" + "x" * 34,
        "API_KEY=\nCOMMIT=" + made_up(40, HEX),
        "OPENAI_API_KEY=${OPENAI_API_KEY_FROM_VAULT_2} DB_PASSWORD=$PASSWORD_1",
        "POSTGRES_PASSWORD=mysecretpassword DB_PASSWORD=password123",
        'assert is_strong(password="Str0ng!Pass") and not is_strong(password="hunter2")',
        'headers = {"Authorization": f"Bearer {access_token_for_user_1}"}',
        "postgresql://user:password@localhost:5432/db amqp://guest:guest@host",
        "mysql://{user}:{password}@host redis://:${REDIS_PASSWORD}@host ftp://a:%s@host",
        "http://localhost:8000/@ada http://localhost:3000?to=ada@example.org git@host:a/b",
        "Authorization: Basic " + base64.b64encode(b"username:password").decode(),
        "curl -u username:password https://host; docker run -u 1000:1000 image",
        "mysql -u root -p shop; mysql -p$DB_PASSWORD; mysql -u root -pyour_password -P3306",
        "docker run --name mysql -p3306:3306 mysql; service mysql start && mkdir -pv logs",
        "Server=myServer;User Id=myUsername;Password=myPassword; a=1;password=null;b=2",
        "connect(host=host, user=user, password=typed) f'user={u} password={p}'",
        'password = "MyP@ssw0rd!"; password = "Abc12345"; password = "Summer2024!"',
        "password = sha256sum\npassword = argon2Hash\nsecond_pass = conv2d_3x3",
        "The password is case-sensitive. Your password is incorrect. Password: Required",
        "It was identified by Schwartz, and later identified by LC-MS/MS or BRCA1/2-PCR.",
        "AKIA" + "IOSFODNN7EXAMPLE",
        f'key = "{made_up(32, HEX)}"; CACHE_KEY={made_up(32)}; public_key="{made_up(44)}"',
        f'"next_page_token": "{made_up(40)}", "ClientToken": "{made_up(32, HEX)}"',
        f'token = "0x{made_up(40, HEX)}"; password = "$2b$12${made_up(53)}"',
        f"task-{made_up(32, HEX)} disk-3f2a9c1e-7b4d-4e8a-9c3b-5d6e7f8a9b0c",
        "https://host/news/sk-hynix-results-for-q3-2031 xai-methods-for-deep-networks",
        "MKTAKIAGLLVAWSTEDQNHPRC EURASIANECONOMICUNIONXY",
        "GOOGLE_APPLICATION_CREDENTIALS=/keys/project-3f9a8c7b6d5e.json",
        "JWT_SECRET=mysecretkey123456 SECRET_KEY='change-this-in-production-123'",
        'api_key = "dummy-api-key-12345"; STORAGE_KEY = "todo_app_items_v1"',
        "mysql://root:123456@localhost/db; curl -u admin:admin123 http://localhost",
        "token = b64_encoded_jwt_str\npassword = md5_hashed_pwd_str",
        f'publicKeyToken="{made_up(16, HEX)}"',
        "The secret is well-established-by-now. The token is InputAudioTranscription.",
    ],
)
def test_ordinary_answers_hold_no_key(text):
    assert not holds_key(json.dumps(text).encode())
    assert mask_keys(text) == text


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
def test_encoded_data_holds_no_key(encode):
    assert not holds_key(encode(random.Random(0).randbytes(3_000_000)))


@given(st.text("ab :=\"'\\%/\né", max_size=600), st.sampled_from(list(SHAPED.values())))
def test_a_key_is_found_among_any_text(around, key):
    masked = mask_keys(f"{around} {key} {around}")
    assert key not in masked and not holds_key(masked)


def test_a_key_is_found_far_into_a_file(tmp_path):
    rows = [json.dumps({"output": "token = words_of_the_sentence[0]" + " " * 900})] * 1500
    (tmp_path / "a.json").write_text("\n".join(rows))
    assert not files_with_keys([tmp_path / "a.json"])
    (tmp_path / "a.json").write_text("\n".join([*rows, json.dumps({"api_key": made_up(32)})]))
    assert files_with_keys([tmp_path / "a.json"])


@pytest.mark.parametrize("block", [1, 7, 64, 200])
def test_a_key_is_found_wherever_a_file_is_cut_into_blocks(tmp_path, monkeypatch, block):
    monkeypatch.setattr("evalpack.redaction.keys._SCANNED_BYTES", block)
    paths = [tmp_path / f"{length}.json" for length in range(block + 2)]
    for length, path in enumerate(paths):
        path.write_text(f"{' ' * length}\n{json.dumps({'api_key': made_up(32)})}\n[]")
    (tmp_path / "clean.json").write_text("[]\n" * 100)
    assert files_with_keys([tmp_path / "clean.json", *paths]) == paths


def test_no_real_answer_is_taken_for_a_key(shared):
    import pyarrow.parquet as pq

    for file in (shared / "answers").glob("*.parquet"):
        assert not holds_key(json.dumps(pq.ParquetFile(file).read().to_pydict())), file
