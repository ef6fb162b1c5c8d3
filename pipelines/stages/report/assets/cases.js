// One benchmark's cases, and which of them a query selects. The data is `CaseData` of cases.py.

const CHANGES = ["regressed", "newly_unscored", "fixed"];
const FLAWS = ["truncated", "unreadable", "empty"];

class Cases {
  static #parsed = new Map();

  /** Parsing waits until a benchmark is looked at, so the page opens fast however large it is. */
  static of(option) {
    const benchmark = option.dataset.number;
    if (!Cases.#parsed.has(benchmark)) {
      Cases.#parsed.set(benchmark, new Cases(JSON.parse(byId(`data-${benchmark}`).textContent)));
    }
    return Cases.#parsed.get(benchmark);
  }

  constructor(data) {
    Object.assign(this, data);
    for (const [at, run] of this.runs.entries()) {
      run.answers = []; // by case, the places of its attempts
      for (const [index, place] of data.results[at]) (run.answers[index] ??= []).push(place);
    }
    this.baselines = data.baselines.flatMap((own) => this.runs.filter((run) => run.number === own));
  }

  /** Empty where the run does not have the case. */
  attemptsAt(run, index) {
    const found = run.answers[index]?.map((place) => this.attempts[place]) ?? [];
    return found.sort((a, b) => numberOf(a) - numberOf(b));
  }

  /** Each wording of the case, with the runs that were given it. */
  wordings(index) {
    const found = new Map();
    for (const run of this.runs) {
      const question = this.questions[run.questions[index]];
      const text = JSON.stringify([this.#asked(question), question?.roles, question?.images]);
      if (question) found.set(text, [question, [...(found.get(text)?.[1] ?? []), run]]);
    }
    return [...found.values()];
  }

  /** The status and cause that `evalpack diff` gives the case, if it changed. */
  change(baseline, run, index) {
    const number = this.baselines.find(({ label }) => label === baseline)?.number;
    const changes = run.changes[number] ?? {};
    const status = CHANGES.find((name) => changes[name] && index in changes[name]);
    return status && { status, cause: changes[status][index] };
  }

  /** For each filter, the cases that it and the rest of the query select. */
  select({ search, subset, run, baseline }) {
    const runs = this.#chosen(run);
    const has = (field, value) => (index) =>
      runs.some((each) => this.attemptsAt(each, index).some((it) => it[field] === value));
    const changed = (status) => (index) =>
      runs.some((each) => this.change(baseline, each, index)?.status === status);
    const isFound = this.#finder(search, runs);
    const all = [...this.ids.keys()].filter(
      (index) =>
        (!subset || this.subsets[index] === subset) &&
        runs.some((each) => each.answers[index]) &&
        isFound(index),
    );
    return {
      all,
      failed: all.filter(has("outcome", "failed")),
      unscored: all.filter(has("outcome", "unscored")),
      disagree: all.filter((index) => this.#disagree(index)),
      ...Object.fromEntries(FLAWS.map((flaw) => [flaw, all.filter(has("flaw", flaw))])),
      ...Object.fromEntries(CHANGES.map((status) => [status, all.filter(changed(status))])),
    };
  }

  /** The first text of a case in which `pattern` is found. */
  match(index, pattern, run) {
    const texts = this.#chosen(run).flatMap((each) => [
      this.#asked(this.questions[each.questions[index]]),
      this.attemptsAt(each, index).map(answered),
    ]);
    return texts.flat(Infinity).find((text) => text && pattern.test(text));
  }

  /** The whole of what was asked, with its opening and its earlier turns. */
  prompt({ turns = [], opening, prompt }) {
    return [...turns.map((turn) => this.openings[turn]), this.openings[opening] + prompt].join("\n");
  }

  /** A heading, and a row for each attempt of the chosen runs at these cases. */
  table(indices, run) {
    const rows = [["id", "subset", "run", "attempt", "outcome", "flaw", "read", "expected"]];
    rows[0].push("prompt", "output", "error");
    for (const index of indices) {
      for (const each of this.#chosen(run)) {
        const asked = this.questions[each.questions[index]];
        for (const it of this.attemptsAt(each, index)) {
          const what = [this.ids[index], this.subsets[index], each.label, numberOf(it)];
          const texts = [asked?.expected, asked && this.prompt(asked), it.output, it.error];
          rows.push([...what, it.outcome, it.flaw, it.read, ...texts]);
        }
      }
    }
    return rows;
  }

  #chosen(run) {
    return this.runs.filter(({ label }) => !run || label === run);
  }

  #asked(question) {
    if (!question) return [];
    const { expected, choices, context, retrieved, references, tools, expected_tools } = question;
    const parts = [expected, choices, context, retrieved, references, tools, expected_tools];
    return [this.prompt(question), leaves(parts)];
  }

  /** Whether the runs that have a verdict on the case pass different shares of their attempts. */
  #disagree(index) {
    const shares = this.runs
      .map((run) => this.attemptsAt(run, index))
      .filter((attempts) => attempts.some(({ outcome }) => ["passed", "failed"].includes(outcome)))
      .map((attempts) => passes(attempts) / attempts.length);
    return shares.some((share) => share !== shares[0]);
  }

  #finder(search, runs) {
    const pattern = patternOf(search);
    if (!pattern) return () => true;
    const holds = (texts) => texts.flat(Infinity).some((text) => text && pattern.test(text));
    const inQuestion = this.questions.map((it) => holds(this.#asked(it)));
    const inAttempt = this.attempts.map((it) => holds(answered(it)));
    const inAnswers = (places) => places?.some((place) => inAttempt[place]);
    return (index) =>
      holds([this.ids[index], this.subsets[index]]) ||
      runs.some((run) => inQuestion[run.questions[index]] || inAnswers(run.answers[index]));
  }
}

function passes(attempts) {
  return attempts.filter(({ outcome }) => outcome === "passed").length;
}

function patternOf(search) {
  const literal = search.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return literal ? new RegExp(`(${literal})`, "iu") : null;
}

const numberOf = (attempt) => attempt.number ?? 1;
const isNested = (value) => typeof value === "object" && value !== null;
const leaves = (value) => (isNested(value) ? Object.values(value).map(leaves) : String(value ?? ""));
const answered = (it) => [it.output, it.error, leaves(it.details), it.grades.map((g) => g.reason)];
