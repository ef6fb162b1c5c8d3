"""One logged row of lm-eval as a question and its answer."""

import json
from functools import lru_cache
from operator import sub, truediv
from os.path import commonprefix
from typing import Any

from evalpack.conversion.importing.harness import CASE_ID_KEY, Sample, best_index
from evalpack.conversion.importing.harness_files import from_python_text
from evalpack.files.jsonfile import as_text
from evalpack.ids import case_id
from evalpack.spec.facts import CaseFacts
from evalpack.spec.model import JsonObject

# Metrics that choose an option by something other than its likelihood alone.
_OTHER_RANKINGS = ("acc_norm", "acc_mutual_info", "acc_bytes")
# What lm-eval logs where an API's reply has no content.
_NO_CONTENT = "LMEVAL_MODEL_NONE_ANSWER_PLACEHOLDER"


def to_sample(row: JsonObject, config: JsonObject, deciding: list[Any]) -> Sample:
    """What all of a document's rows share. `deciding` are metrics' names, the main one first."""
    requests = _requests(row.get("arguments"))
    doc = row.get("doc")
    own_id = doc.get(CASE_ID_KEY) if isinstance(doc, dict) else None
    media = next(filter(config.get, ("doc_to_audio", "doc_to_image", "doc_to_visual")), None)
    sample = Sample(
        id=as_text(own_id) if own_id else case_id(None, doc or requests),
        prompt=_prompt(requests[0][0]) if requests and requests[0][0] is not None else "",
        question=CaseFacts(row=row["doc_id"], media=media),
    )
    if _is_generation(row, requests, config):
        _add_generation(sample, row, config)
    elif len(requests) > 1 and config.get("output_type") != "loglikelihood":
        _add_choice(sample, row, requests, config)
        _choose_as_scored(sample, row, deciding)
    else:
        _add_likelihood(sample, row, requests)
    return sample


def _is_generation(row: JsonObject, requests: list[list[Any]], config: JsonObject) -> bool:
    """By the row itself: a task written in Python may ask for other things than its config says."""
    if not requests:
        return config.get("output_type") in (None, "generate_until")
    if "doc" not in row and "filter" not in row:  # 0.3
        return isinstance(row["filtered_resps"][0], str)
    settings = requests[0][1] if len(requests[0]) > 1 else None  # at first, a list of stop texts
    is_choice = config.get("output_type") == "multiple_choice"
    return isinstance(settings, dict) or (isinstance(settings, list) and not is_choice)


def _requests(arguments: Any) -> list[list[Any]]:
    if isinstance(arguments, dict):
        return list(map(_in_order, _in_order(arguments)))
    if arguments and isinstance(arguments[0], str):  # previews of 0.4 log only the first request
        return [arguments]
    return arguments or []


def _in_order(numbered: JsonObject) -> list[Any]:
    return list(map(numbered.get, _counting_up(*numbered)))


@lru_cache(maxsize=64)  # every row has the same few
def _counting_up(*keys: str) -> list[str]:
    """As `gen_args_9` and `gen_args_10`, which a copy may have sorted as text."""
    return sorted(sorted(keys), key=len)


def _prompt(logged: Any) -> str | list[JsonObject]:
    if isinstance(logged, list) and len(logged) == 1 and isinstance(logged[0], str):
        try:  # for a chat API, the messages are logged as JSON text
            logged = json.loads(logged[0])
        except ValueError:
            return str(logged[0])
    is_chat = isinstance(logged, list) and logged and all(isinstance(turn, dict) for turn in logged)
    return logged if is_chat else as_text(logged)


def _add_generation(sample: Sample, row: JsonObject, config: JsonObject) -> None:
    replies = (row.get("resps") or row.get("filtered_resps") or [[]])[0]
    replies = replies if isinstance(replies, list) else [replies]
    if replies:
        sample.reply(replies)
        sample.output = "" if sample.output == _NO_CONTENT else sample.output
    if len(row.get("resps") or ()) > 1:
        sample.answer.other_requests = row["resps"][1:]
    targets = _targets(row)
    if config.get("doc_to_choice") and str(targets[0]).isdecimal():  # then it is an index
        choices = _listed_choices(config["doc_to_choice"], row.get("doc"))
        if int(targets[0]) < len(choices):
            targets = [choices[int(targets[0])]]
        elif not config.get("process_results"):
            sample.question.target = targets.pop()
    sample.expect([text for t in targets if t is not None and (text := as_text(t)).strip()])


def _targets(row: JsonObject) -> list[Any]:
    """A list of right answers is logged as Python prints it, but one answer may look like that."""
    target: Any = row.get("target")
    doc = row.get("doc")
    fields = doc.values() if isinstance(doc, dict) else ()
    if isinstance(target, str) and target.startswith("[") and doc is not None:
        listed = from_python_text(target)
        if str(listed) == target and target not in fields:
            target = listed
    elif any(isinstance(f, dict) and f.keys() == set(str(target).split(",")) for f in fields):
        # DROP's target joins the keys of its answer. Each of `answers` is a list of spans.
        target = [", ".join(spans) for spans in row["doc"].get("answers", ())] or [""]
    are_texts = isinstance(target, list) and target and all(isinstance(t, str) for t in target)
    return list(target) if are_texts else [row.get("target")]


def _listed_choices(named: Any, doc: Any) -> list[Any]:
    """`doc_to_choice` is a list, a column or a template, of which only the plainest are read."""
    if isinstance(named, str):
        expression = named.strip("{} ")
        for key in expression.split("."):
            doc = doc.get(key) if isinstance(doc, dict) else None
        named = doc or from_python_text(expression)
    if isinstance(named, dict):
        return list(named.values())
    return named if isinstance(named, list) else []


def _add_likelihood(sample: Sample, row: JsonObject, requests: list[list[Any]]) -> None:
    scores = sample.answer.logprobs = _log_probabilities(row)
    if len(scores) > len(requests) > 0:  # of options that were not logged
        sample.answer.chosen = best_index(scores)
        sample.expected = as_text(row.get("target")) or None
    elif requests and len(requests[0]) > 1:
        sample.expected = as_text(requests[0][1]) or None


def _add_choice(
    sample: Sample, row: JsonObject, requests: list[list[Any]], config: JsonObject
) -> None:
    scores = _log_probabilities(row)
    if "acc_mutual_info" in row:  # the second half asks for each option with no prompt
        half = len(requests) // 2
        sample.answer.unconditional_logprobs = scores[half:]
        requests, scores = requests[:half], scores[:half]
    options = [as_text(request[1]) for request in requests]
    chosen = best_index(scores)
    if len(set(options)) == 1 and requests[0][0] != requests[1][0]:
        # As in WinoGrande: the prompts differ, the ending is shared, and only `acc` tells the gold.
        contexts = [as_text(request[0]) for request in requests]
        shared = commonprefix(contexts).rpartition(" ")[0]
        sample.prompt = shared or contexts[0]
        options = [context[len(shared) :].lstrip() + options[0] for context in contexts]
        if len(options) == 2 and row.get("acc") in (0, 1):
            sample.expected = options[chosen if row["acc"] else 1 - chosen]
    else:
        options = _undelimited(tuple(options), config.get("target_delimiter", " "))
        sample.expect(_golds(row, options, config))
    sample.question.choices = options
    sample.answer.chosen, sample.answer.logprobs = chosen, scores
    sample.output = options[chosen]


def _choose_as_scored(sample: Sample, row: JsonObject, deciding: list[Any]) -> None:
    """The answer is the option that the deciding metric chose, so that it explains the verdict."""
    answer, options = sample.answer, sample.question.choices or []
    picks = {"acc": answer.chosen or 0} if "acc" in row else {}
    for name in filter(row.__contains__, _OTHER_RANKINGS):
        if name == "acc_mutual_info":
            ranked = map(sub, answer.logprobs, answer.unconditional_logprobs)
        elif all(options):
            units = options if name == "acc_norm" else [option.encode() for option in options]
            ranked = map(truediv, answer.logprobs, map(len, units))
        else:
            continue
        picks[name] = best_index(list(ranked))
        setattr(answer, f"chosen_by_{name}", picks[name])
    if name := next(filter(picks.__contains__, (*deciding, *picks)), ""):
        answer.chosen, sample.output = picks[name], options[picks[name]]


@lru_cache(maxsize=1)  # mostly, each row has the options of the one before
def _undelimited(options: tuple[str, ...], delimiter: str) -> list[str]:
    is_delimited = all(option.startswith(delimiter) for option in options)
    return [option.removeprefix(delimiter) for option in options] if is_delimited else list(options)


def _log_probabilities(row: JsonObject) -> list[float]:
    answers = row.get("filtered_resps") or ()
    logged = [answer[0] if isinstance(answer, list) else answer for answer in answers]
    try:
        return list(map(float, logged))
    except ValueError:  # a back end of one's own may return tensors, logged as "tensor(-3.2)"
        return [float(from_python_text(score)) for score in logged]


def _golds(row: JsonObject, options: list[str], config: JsonObject) -> list[str]:
    """A target is an index, a list of indices or an option's text, all logged as text."""
    text = str(row.get("target"))
    if text in options and isinstance(doc := row.get("doc"), dict):
        column = config.get("doc_to_target")
        if isinstance(column, str) and doc.get(column) == text:  # a numeral, and not an index
            return [text]
    listed = from_python_text(text) if text.startswith("[") and text not in options else None
    golds = []
    for target in map(str, listed) if isinstance(listed, list) else [text]:
        if target.isdecimal() and int(target) < len(options):
            golds.append(options[int(target)])
        else:
            golds += [option for option in options if option.strip() == target.strip()][:1]
    return golds
