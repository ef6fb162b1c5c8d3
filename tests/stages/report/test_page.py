"""What the page says before any script runs."""

import html
import json
import re
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evalpack.errors import InputError
from evalpack.scoring.benchmark_scores import BenchmarkScore
from evalpack.scoring.leaderboard_text import records
from evalpack.scoring.text import change_text, interval_text, p_text
from evalpack.stages.diff import diff
from evalpack.stages.report import report
from evalpack.stages.report.axes import score_axis
from evalpack.stages.scores import score_table
from tests.support.needs import REPOSITORY
from tests.support.result_sets import (
    graded,
    repeats,
    row,
    rows,
    total,
    write_manifest,
    write_run,
    write_suite,
)

KEY = "sk-" + "a1B2" * 8


class Page:
    def __init__(self, source):
        self.source = source

    def text(self, view):
        part = self.source.split(f'<section class="view" id="{view}"')[1]
        return words(re.split(r'<section class="view"|</main>', part)[0].partition(">")[2])

    @property
    def table(self):
        """The score table's rows, as lists of cells."""
        table = re.search(r'<table class="matrix.*?</table>', self.source, re.S)[0]
        lines = re.findall(r"<tr\b.*?</tr>", table, re.S)
        return [list(map(words, re.findall(r"<t[hd]\b.*?</t[hd]>", line, re.S))) for line in lines]

    @property
    def cases(self):
        return json.loads(re.search(r'id="data-1">(.*?)</script>', self.source)[1])


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


@pytest.fixture
def page(tmp_path):
    def write(*paths):
        return Page(report(paths, tmp_path / "report.html").path.read_text(encoding="utf-8"))

    return write


@pytest.fixture
def run(tmp_path):
    def write(name, results, model=None, suite="quiz", fields=None, **facts):
        fields = {"run_id": name, "provider": {"model": model or name}} | (fields or {})
        return write_run(tmp_path / name / "results.json", results, suite, fields, **facts)

    return write


def test_the_table_has_each_score_with_its_wilson_interval(page, run):
    assert page(run("a", "PPPPPPPPFF"), run("b", "PPPPPFFFFF")).table == [
        ["Run", "quiz Pass rate"],
        ["1 a", "80.00% 49.02 to 94.33%"],
        ["2 b", "50.00% 23.66 to 76.34%"],
    ]


def test_changes_are_those_of_diff_for_every_baseline(page, run):
    paths = [run("a", "PPPPPPFF"), run("b", "FFFEPPPF"), run("c", "PFPFPFPP")]
    shown = page(*paths)
    for old, new in ((0, 1), (1, 0), (2, 1), (0, 2)):
        found = diff(paths[old], paths[new])
        change = found.score_changes[0]
        figures = f"{change_text(change.change, 'rate')} {interval_text(change)} p {p_text(change)}"
        assert figures in shown.text("scores")
        statuses = shown.cases["runs"][new]["changes"][str(old + 1)]
        listed = {(f"c{case}", status) for status, cases in statuses.items() for case in cases}
        assert listed == {(c.case_id, c.status) for c in found.case_changes if c.old is not None}


def test_the_first_path_is_the_baseline_and_in_a_folder_the_oldest_run(page, run, tmp_path):
    late = run("a-late", "PF", fields={"started_at": "2025-12-31T23:00:00-05:00"})
    run("b-early", "PP")  # at midnight UTC
    early = tmp_path / "b-early"
    assert page(late, early).table[1][0] == "1 a-late"
    assert page(tmp_path).table[1][0] == "1 b-early"


@pytest.mark.parametrize(
    ("outcomes", "facts", "tag", "reason"),
    [
        ("PPPF", {"suite_cases": 9}, "partial", "covers 4 of the suite's 9 cases"),
        ("PP", {}, "partial", "covers 2 cases, where another run covers 4"),
        ("PPPF", {"benchmark": "gsm8k"}, "partial", "covers 4 of the 1,319 cases of gsm8k"),
        ("PPPF", {"demo": True}, "sample", "evalpack's own samples"),
        (
            "PPEU",
            {},
            "incomplete",
            "2 of its 4 cases had no score and count against it; on the rest it has 100.00%",
        ),
        (
            "PPPF",
            {"totals": [total("match", 0.1, status="differs")]},
            "totals differ",
            "do not add up",
        ),
    ],
)
def test_a_score_that_is_not_whole_is_set_apart(page, run, outcomes, facts, tag, reason):
    shown = page(run("whole", "PPFF"), run("other", outcomes, **facts))
    assert tag not in shown.table[1][1]
    assert tag in shown.table[2][1]
    whole_chart, rest = shown.text("scores").split("with caveats")
    assert "other" not in whole_chart.split("Pass rate")[-2]
    assert reason in rest


def test_a_run_with_nothing_graded_has_no_score_and_not_zero(page, run):
    assert page(run("a", "EEU")).table[1][1] == "no score unscored"


def test_runs_that_were_set_different_tests_are_marked(page, run):
    shown = page(run("a", "PF", shots=0), run("b", "PP", shots=5))
    assert "different prompts" in shown.table[2][1]
    assert "not comparable the shot counts differ (0, then 5)" in shown.text("scores")
    strangers = page(run("c", rows("PF", "x")), run("d", rows("PF", "y")))
    assert "not given the same cases" in strangers.text("scores")


def test_two_runs_of_one_model_stay_apart_even_under_one_id(page, run, tmp_path):
    lines = page(run("a", "PF", "m"), run("b", "PP", "m")).table[1:]
    assert [(name, cell[:7]) for name, cell in lines] == [
        ("1 m a", "50.00% "),
        ("2 m b", "100.00%"),
    ]
    for name, outcomes in (("x", "PF"), ("y", "PP")):
        write_run(tmp_path / "same" / f"{name}.json", outcomes)
    assert [line[1][:3] for line in page(tmp_path / "same").table[1:]] == ["50.", "100"]


def test_a_models_files_for_different_suites_share_a_line_unless_it_was_set_otherwise(page, run):
    first, second = run("a", "PF", "m"), run("b", "PP", "m", suite="test")
    assert [line[0] for line in page(first, second).table[1:]] == ["1 m"]
    hot = run("c", "PP", suite="test", fields={"provider": {"model": "m", "temperature": 1}})
    assert [line[0] for line in page(first, hot).table[1:]] == ["1 m", "2 m temperature=1"]


def test_harnesses_names_for_one_benchmark_share_a_column(page, run):
    ours = run("a", "PF", suite="my-quiz", benchmark="my-quiz")
    theirs = run("b", "PP", suite="my_quiz", benchmark="my-quiz")
    assert len(page(ours, theirs).table[0]) == 2
    assert len(page(ours, run("c", "PP", suite="unrelated")).table[0]) == 3


def test_unrelated_runs_share_the_table_of_scores(page, run):
    paths = [run(f"r{n}", "PF" + "P" * n, suite=f"s{n // 3}") for n in range(8)]
    source = page(*paths).source
    assert source.count('<table class="matrix') == 1
    shown = [float(each) for each in re.findall(r'data-figures="(.*?),', source)]
    assert shown == [record.value for record in records(score_table(paths))]


def test_the_default_baseline_is_a_whole_run(page, run):
    shown = page(run("gaps", "PEP"), run("short", "PP"), run("whole", "PFF"))
    assert shown.cases["baselines"] == [3, 1, 2]
    assert "baseline 3 · whole 1 · gaps" in shown.text("scores")


def test_significance_is_said_in_words(page, run):
    shown = page(run("a", "PF" * 20), run("b", "F" * 40), run("c", "FP" * 20)).text("scores")
    assert "Significantly lower. 20 regressed , 0 fixed" in shown
    assert "Not significant. 20 regressed , 20 fixed" in shown


def test_a_change_that_unscored_cases_explain_says_so(page, run):
    shown = page(run("a", "PFFF"), run("b", "PPEE")).text("scores")
    assert "On the cases that both scored, it has 100.00% and the baseline 50.00%." in shown


def test_counts_are_of_cases_however_many_attempts_there_are(page, run):
    shown = page(run("a", repeats("PEEF")), run("b", repeats("PPPP")))
    assert "1 of its 1 case had an attempt with no score" in shown.text("scores")
    assert re.search(r"0 regressed, 1 .* of 1 shared case\.", shown.text("scores"))


def test_checkpoints_stand_in_order_and_have_a_curve(page, run, tmp_path):
    for step, outcomes in ((1000, "PPPF"), (200, "PFFF"), (30, "FFFF")):
        run(f"at-{step}", outcomes, f"m/checkpoint-{step}", tags={"step": str(step)})
    source = page(tmp_path).source
    points = re.findall(r'<circle cx="([\d.]+)%" cy="([\d.]+)%" r="3"', source)
    assert points == [("3.00", "0.00"), ("20.00", "25.00"), ("100.00", "75.00")]
    assert source.count('class="path"') == 2
    assert [line[1][:2] for line in Page(source).table[1:]] == ["0.", "25", "75"]
    assert 'class="curve"' not in page(tmp_path / "at-30").source


def test_of_many_runs_the_baselines_and_the_best_are_shown_in_detail(run, tmp_path):
    paths = [run(f"r{n}", "P" * n + "F" * (60 - n)) for n in range(60)]
    written = report(paths, tmp_path / "report.html")
    shown = Page(written.path.read_text(encoding="utf-8"))
    assert len(shown.table) == 61
    assert [each["number"] for each in shown.cases["runs"]] == [*range(1, 9), *range(19, 61)]
    assert "shown for 50 runs" in written.warnings[-1]
    assert "Of its 60 runs" in shown.text("scores")


def test_runs_say_what_was_recorded_and_nothing_else(cli, page, run, tmp_path):
    sampled = {"generation_kwargs": {"temperature": 0.8}, "repeats": 5}
    judged = {"model_roles": {"grader": {"temperature": 0}}}
    shown = page(
        run("a", "PF", shots=3, settings=sampled),
        run("b", repeats("PF", "PP"), suite="other", run_settings=judged),
    ).text("runs")
    assert "quiz 2 3-shot 0.8 5 " in shown
    assert "other 2 not recorded not recorded 2 " in shown
    cli("build", "gsm8k", "--demo", "--out", tmp_path)
    [suite] = tmp_path.glob("suites/*/*.evalport.json")
    first = json.loads(suite.read_bytes())["test_cases"][0]["id"]
    (tmp_path / "answers.csv").write_text(f"id,output\n{first},4\n")
    cli("grade", suite, tmp_path / "answers.csv", "--out", tmp_path / "graded.json")
    assert "-shot" not in page(tmp_path / "graded.json").text("runs")


def test_previews_start_where_the_questions_part(page, tmp_path):
    shared = "The following paragraphs each describe a set of objects in a fixed order. " * 3
    prompts = [f"{shared}On a shelf are {things}." for things in ("books", "cups")] + ["Why?"]
    paths = write_suite(tmp_path / "s.json", prompts), write_run(tmp_path / "r.json", "PFP")
    previews = [each.get("preview") for each in page(*paths).cases["questions"]]
    start = "… in a fixed order. On a shelf are"
    assert previews == [f"{start} books.", f"{start} cups.", None]


def test_a_suite_shows_the_policy_on_each_use_and_is_sound_only_where_tried(cli, page, tmp_path):
    cli("build", "ifeval", "--demo", "--out", tmp_path)
    assert re.search(r"ifeval-sample .*? cases unproven ", page(tmp_path).text("suites"))
    path = write_suite(tmp_path / "suite.json", ["A?"])
    stated = {"metadata": {"evalpack": {"license": {"source": "q", "spdx": "CC-BY-NC-4.0"}}}}
    path.write_text(json.dumps(json.loads(path.read_bytes()) | stated))
    shown = page(path).text("suites")
    assert "research: allowed commercial: refused redistribute: refused" in shown
    assert "CC-BY-NC-4.0 forbids commercial use." in shown
    assert "passes it on: credit, licence text, mark changes, no commercial use." in shown


def test_a_path_given_twice_counts_once(page, run):
    path = run("a", "PF")
    assert len(page(path, path.parent).table) == 2


def test_subsets_and_repeats_have_charts(page, run):
    by_subset = page(run("a", rows("PPF", "x", subset="art") + rows("E", "y", subset="law")))
    assert "art 1 66.67% , 20.77 to 93.85%, of 3" in by_subset.text("scores")
    assert "law 1 no score" in by_subset.text("scores")
    assert "pass@2 1 100.00%" in page(run("b", repeats("PF", "PP"))).text("scores")


def test_native_values_keep_their_scale_and_direction(page, run):
    def losses(name, *values):
        results = [row(f"c{n}", "U", graded("loss", None, raw)) for n, raw in enumerate(values)]
        return run(name, results, lower_is_better=["loss"])

    shown = page(losses("a", 2.0, 4.0), losses("b", 1.0, 7.0))
    assert shown.table[0][1] == "quiz loss ↓ lower is better"
    assert shown.table[1][1].startswith("3 ")
    changes = shown.cases["runs"][1]["changes"]["1"]
    assert changes == {"regressed": {"1": None}, "fixed": {"0": None}}
    assert {each["outcome"] for each in shown.cases["attempts"]} == {"measured"}


def test_a_run_of_totals_alone_is_shown_and_its_placeholder_is_no_score(page, tmp_path):
    totals = [total("acc", 0.62), total("bypass,none", 999, task="guess")]
    shown = page(write_manifest(tmp_path / "run", model="m", totals=totals))
    assert shown.table[1] == ["1 m", "62.00% total only", "no score total only"]
    assert "match" not in shown.text("runs")
    assert "quiz acc 0.62 none cannot be recomputed" in shown.text("runs")
    assert "999" not in shown.text("scores") + shown.text("runs")
    assert 'id="cases"' not in shown.source


def test_what_was_not_recorded_is_not_zero(page, run):
    shown = page(run("a", "PF", fields={"started_at": "1970-01-01T00:00:00Z"})).text("runs")
    missing = (f"{name} not recorded" for name in ("Duration", "Cost", "Latency", "Tokens"))
    assert f"Started unknown {' '.join(missing)}" in shown


def test_cost_and_latency_say_how_much_of_the_run_they_cover(page, run):
    results = rows("PPF")
    results[0] |= {"duration_ms": 100, "metadata": {"openeval.cost": 0.00025}}
    results[1] |= {"duration_ms": 300, "metadata": {"openeval": {"cost": 0.001}}}
    shown = page(run("a", results, fields={"started_at": "2026-01-01T02:00:00+02:00"})).text("runs")
    assert "Started 2026-01-01 00:00 UTC" in shown
    assert "Cost $0.00125 known for 2 of 3 results" in shown
    assert "Latency 200 ms median 95th percentile 290 ms; known for 2 of 3 results" in shown


def test_keys_are_masked_wherever_they_stand(page, tmp_path):
    shots = "An example.\n\n" * 40 + f"Use {KEY}\n\n"
    write_suite(tmp_path / "suite.json", [f"{shots}{'x' * 125} {KEY}", f"{shots}\x1b[0m\b{KEY}"])
    reasoned = graded(KEY, 0) | {"reason": f"saw {KEY}"}
    failed = row("c1", "E") | {"error": {"message": f"{KEY} in /home/sam/run.py"}}
    results = [row("c0", "F", reasoned, output=f"\n{KEY}", subset=KEY), failed, row(KEY, "P")]
    provider = {"model": KEY, "api_base": "http://127.0.0.1:9/v1", "extra": {"token": "hunter22"}}
    write_run(tmp_path / "run.json", results, fields={"run_id": KEY, "provider": provider})
    source = page(tmp_path).source
    assert "Use [redacted]" in source
    assert not [each for each in (KEY[:10], "/home/sam", "hunter22", "127.0.0.1") if each in source]


def test_worked_examples_are_held_once_and_the_prompt_stays_whole(page, tmp_path):
    prompts = ["Q: 1 + 1?\nA: 2\n\n" * 30 + f"Q: {n} + {n}?\nA:" for n in (2, 3)]
    data = page(
        write_suite(tmp_path / "s.json", prompts), write_run(tmp_path / "r.json", "PF")
    ).cases
    assert [data["openings"][q["opening"]] + q["prompt"] for q in data["questions"]] == prompts
    assert data["questions"][0]["prompt"] == "Q: 2 + 2?\nA:"


def test_each_run_is_shown_the_suite_beside_it(page, run):
    paths = [run("a", "P"), run("b", "F")]
    for path in paths:
        write_suite(path.with_name("suite.json"), [f"asked of {path.parent.name}"])
    data = page(*(path.parent for path in paths)).cases
    prompts = [data["questions"][each["questions"][0]]["prompt"] for each in data["runs"]]
    assert prompts == ["asked of a", "asked of b"]


def test_a_suite_edited_since_it_was_graded_is_not_shown_as_the_prompt(cli, tmp_path):
    suite, results = write_suite(tmp_path / "suite.json", ["First?"]), tmp_path / "results.json"
    (tmp_path / "answers.csv").write_text("id,output\nc0,yes\n")
    cli("grade", suite, tmp_path / "answers.csv", "--out", results)
    assert not report([suite, results], tmp_path / "r.html").warnings
    write_suite(suite, ["Second?"])
    stderr = cli("report", suite, results, "--out", tmp_path / "r.html").stderr
    assert "the prompts of quiz are not shown" in stderr


def test_suites_alone_give_a_catalogue_with_their_audits(page, tmp_path):
    lax = [{"id": "any", "type": "regex", "params": {"pattern": ".*"}}]
    shown = page(
        write_suite(tmp_path / "a.json", ["A?"]), write_suite(tmp_path / "b.json", ["B?"], lax)
    )
    assert 'id="scores"' not in shown.source
    assert re.findall(r"1 cases? (\w+) licence (\w+)", shown.text("suites")) == [
        ("sound", "unknown"),
        ("gameable", "unknown"),
    ]


def test_a_folder_of_suites_and_runs_gives_the_same_bytes_anywhere(cli, tmp_path):
    first = tmp_path / "first"
    cli("build", "gsm8k", "--demo", "--out", first)
    cli("import", REPOSITORY / "adapters/samples/lm-eval", "--out", first, "--jobs", 1)
    said = json.loads(
        cli("report", first, "--out", first / "report.html", "--format", "json").stdout
    )
    assert (said["runs"], said["suites"], said["warnings"]) == (2, 1, [])
    second = first.rename(tmp_path / "é moved")
    cli("report", second, "--out", tmp_path / "again.html")
    assert (tmp_path / "again.html").read_bytes() == (second / "report.html").read_bytes()
    shown = Page((second / "report.html").read_text(encoding="utf-8"))
    assert "quiz_science acc_norm 0.8 0.8 matches" in shown.text("runs")
    assert "sound licence Apache-2.0" in shown.text("suites")


def test_bad_input_is_refused_and_nothing_is_lost(cli, run, tmp_path):
    path, out = run("a", "PF"), tmp_path / "report.html"
    before = path.read_bytes()
    assert (
        "not the name of a web page"
        in cli("report", path.parent, "--out", path, exit_code=2).stderr
    )
    assert path.read_bytes() == before
    out.write_text("earlier")
    path.write_bytes(before[:-20])
    assert "results.json" in cli("report", path, "--out", out, exit_code=2).stderr
    assert "does not exist" in cli("report", tmp_path / "none", "--out", out, exit_code=2).stderr
    assert out.read_text() == "earlier"


@given(st.lists(st.floats(), min_size=1, max_size=4))
def test_an_axis_takes_any_values(values):
    axis = score_axis(
        [BenchmarkScore(benchmark="b", metric="m", scale="native", value=v) for v in values]
    )
    assert 2 <= len(axis.ticks) <= 7
    assert all(0 <= float(at[:-1]) <= 100 for at in map(axis.at, values) if at)


@pytest.mark.slow
def test_every_reference_run_of_lm_eval_can_be_shown(cli, page, shared, tmp_path):
    runs = [path for path in (shared / "runs/lm-eval").iterdir() if path.is_dir()]
    cli("import", *runs, "--out", tmp_path / "runs", exit_code=None)
    shown = page(tmp_path / "runs")
    data = map(json.loads, re.findall(r'id="data-\d+">(.*?)</script>', shown.source))
    attempts = sum(len(results) for each in data for results in each["results"])
    written = (json.loads(path.read_bytes()) for path in tmp_path.rglob("*.results.evalport.json"))
    assert attempts == sum(len(each["results"]) for each in written)
    totals_only = next(card for card in shown.text("runs").split("Tool") if "total only" in card)
    assert re.match(r" lm-eval\S* \d.* 0-shot .* Settings", totals_only)
    assert "word_perplexity ↓ lower is better" in shown.text("scores")
    assert "a placeholder, not a score" in shown.text("runs")
    assert not re.search(r"(?<![\w.])999(?![\w.])", shown.text("scores"))


def test_a_mean_over_subsets_says_so(page, run):
    results = rows("PPP", "a", subset="a") + rows("F", "b", subset="b")
    shown = page(run("a", results, averaging="subsets"))
    assert shown.table[1][1].startswith("50.00%")
    assert "mean of 2 subsets" in shown.text("scores")


def test_a_pass_without_its_judge_is_in_doubt(page, run):
    crash = graded("judge", None) | {"metadata": {"error": "GRADER_ERROR"}}
    results = run("a", [row("c0", "P", graded("match", 1), crash)])
    assert "provisional" in page(results).table[1][1]
    assert "a grader crashed" in diff(results, results).warnings[0]


def test_a_pass_rate_does_not_hide_a_main_metric_with_partial_credit(page, run):
    shown = page(run("a", [row("c0", "F", graded("f1", 0.9))], primary="f1"))
    assert shown.table == [["Run", "quiz f1"], ["1 a", "90.00%"]]
    assert "Pass rate 1 0.00%" in shown.text("scores")


def test_a_large_suite_is_audited_in_another_process_with_the_same_result(
    page, run, tmp_path, monkeypatch
):
    paths = [run("a", "PF"), write_suite(tmp_path / "suite.json", ["A?", "B?"])]
    alone = page(*paths).source
    monkeypatch.setattr(sys.modules[report.__module__], "_WORTH_A_PROCESS", 0)
    assert page(*paths).source == alone
    paths[1].write_text('{"version": "1.0.0", "id": "other", "test_cases": []}')
    with pytest.raises(InputError, match="test_cases"):
        page(paths[1])


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text('é字😀"\\<\n\x7f\u2028u ', min_size=1), min_size=1, max_size=5, unique=True)
)
def test_any_answer_reaches_the_case_browser_unchanged(page, run, outputs):
    shown = page(run("a", [row(f"c{at}", "P", output=text) for at, text in enumerate(outputs)]))
    assert [each["output"] for each in shown.cases["attempts"]] == outputs
