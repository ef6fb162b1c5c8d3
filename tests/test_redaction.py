import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalpack.redaction import Redactor, files_with_keys, mask_keys
from evalpack.spec.model import RunProvider

KEY = "sk-ant-api03-Ab3dEf6hIj9kLm2nOp5qRs8t"


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        (f"401: bad key {KEY}.", "401: bad key [redacted]."),
        ("model=a,api_key=abc,n=2", "model=a,api_key=[redacted],n=2"),
        ('{"x-api-key": "abc"}', '{"x-api-key": "[redacted]"}'),
        ("Authorization: Bearer abc.def", "Authorization: [redacted]"),
        ("run --hf-token abc --n 2", "run --hf-token [redacted] --n 2"),
        ("https://u:p@h/v1?key=abc&x=1", "https://[redacted]@h/v1?key=[redacted]&x=1"),
        ('File "/home/ada/a.py", line 3', 'File "~/a.py", line 3'),
        ("at file:///C:/Users/Ada B/x.js", "at file:///~/x.js"),
        (r"C:\\Users\\ada\\m", r"~\\m"),
        ("/gpfs/home/ada/m", "~/m"),
        ("/root/.cache/x", "~/.cache/x"),
        ("/data/ada/models/tiny", ".../tiny"),
        ("/mnt/ada/tiny/checkpoint-500", ".../tiny/checkpoint-500"),
        ("C__Users__ada__models__tiny", "~__models__tiny"),
    ],
)
def test_private_text_is_removed(text, cleaned):
    assert Redactor().text(text) == cleaned


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens=256,eos_token=</s>,tokenizer=gpt2,use_auth_token=True",
        "https://example.org/home/page and risk-adjusted-performance-measures",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "sk-learn-is-a-library-for-learning",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert Redactor().text(text) == mask_keys(text) == text


def test_code_keeps_its_variables_but_not_its_keys():
    source = 'token = words[0]\nAPI_KEY = "abc"'
    assert Redactor().text(source, is_code=True) == 'token = words[0]\nAPI_KEY = "[redacted]"'


@pytest.mark.parametrize(
    "name", ["model__m,api_key__abc_t.jsonl", "pretrained____home__ada__m_t.jsonl"]
)
def test_file_names_made_of_private_arguments(name):
    assert Redactor().file_name(name) == "[redacted].jsonl"


NESTED = st.recursive(
    st.just("see s3cr3tvalue here"),
    lambda inner: (
        st.lists(inner, min_size=1)
        | st.dictionaries(st.text("abc_", max_size=4), inner, min_size=1)
    ),
    max_leaves=5,
)


@given(NESTED, st.sampled_from(["api_key", "apiKey", "OPENAI_API_KEY", "token", "client_secret"]))
def test_a_secret_is_removed_wherever_else_it_stands(elsewhere, name):
    cleaned = Redactor().settings({"first": elsewhere, "nested": [{name: "s3cr3tvalue"}]})
    assert "s3cr3t" not in str(cleaned)
    assert Redactor().settings(cleaned) == cleaned


def test_a_key_at_the_start_of_a_line_in_json_is_found(tmp_path):
    (tmp_path / "a.json").write_text(f'"first\\n{KEY}"')
    assert files_with_keys([tmp_path / "a.json"])


@pytest.mark.parametrize(
    ("path", "kept"),
    [
        ("/nas/ada/models/tiny/", ".../tiny"),
        ("/home/ubuntu/ada/work/tiny", ".../tiny"),
        ("/home/ada/tiny/checkpoint-5", "~/tiny/checkpoint-5"),
        ("/nas/ada/checkpoint-5", ".../checkpoint-5"),
        ("/nas/ada/run7/merged", ".../run7/merged"),
        (
            "/nas/ada/models--org--tiny/snapshots/" + "ab" * 20,
            ".../models--org--tiny/snapshots/" + "ab" * 20,
        ),
        (r"\\server\ada\tiny", ".../tiny"),
        ("/home/ada", "~"),
        ("_home_ada_models_tiny", "..._models_tiny"),
        ("_data2_ada_tiny", "..._tiny"),
        ("org/tiny", "org/tiny"),
        ("/no_think", "/no_think"),
        (r"\n\n", r"\n\n"),
    ],
)
def test_a_path_in_a_run_s_set_up_keeps_only_what_names_the_model(path, kept):
    assert Redactor().setup({"pretrained": [path]}) == {"pretrained": [kept]}


@pytest.mark.parametrize("address", ["gpu7:8000/v1", "10.0.0.7", "llm.corp.example/v1"])
def test_an_address_needs_no_scheme(address):
    assert Redactor().settings({"base_url": address}) == {"base_url": "[redacted]"}


@pytest.mark.parametrize("before", ["密钥", "é", "\x1b[1m", "\x1b[0;31m", "Bearer%20", "a\\n"])
def test_a_key_needs_no_space_before_it(before):
    assert mask_keys(f"{before}hf_{'aB3' * 11}") == f"{before}[redacted]"


def test_a_path_needs_no_space_before_it():
    assert Redactor().text("找不到/data/alice/big 或/home/alice/x") == "找不到.../big 或~/x"


def test_a_provider_record_keeps_only_what_names_the_model():
    given = RunProvider(model="/nas/ada/tiny", temperature=0, extra={"api_key": "abc"})
    cleaned = RunProvider(model=".../tiny", temperature=0, extra={"api_key": "[redacted]"})
    assert Redactor().provider(given) == cleaned
