"""lighteval by itself, run from inside the mirror."""

import json
import sys
from pathlib import Path

from fixed_replies import ROWS, reply_to
from lighteval.logging.evaluation_tracker import EvaluationTracker
from lighteval.models.dummy.dummy_model import DummyModel, DummyModelConfig
from lighteval.models.model_output import ModelResponse
from lighteval.pipeline import ParallelismManager, Pipeline, PipelineParameters
from lighteval.tasks.prompt_manager import PromptManager
from lighteval.tasks.requests import SamplingMethod
from lighteval.utils.utils import as_list

out, *names = sys.argv[1:]
found = {}


def row_of(doc):
    task = job.tasks_dict[doc.task_name]
    if len(task.evaluation_split) == 1:
        return doc.id
    in_order = task._get_docs_from_split(task.evaluation_split)
    return [each.query for each in in_order].index(doc.query)


class Fixed(DummyModel):
    def greedy_until(self, docs):
        for number, doc in enumerate(docs):
            prompt = [turn["content"] for turn in PromptManager().prepare_prompt_api(doc)]
            asked[row_of(doc)] = [prompt, reply_to(number, doc.get_golds() if doc.choices else "")]
        return [ModelResponse(text=[asked[row_of(doc)][1]]) for doc in docs]

    def loglikelihood(self, docs):
        asked.update({row_of(doc): as_list(doc.gold_index)[0] for doc in docs})
        return super().loglikelihood(docs)


for name in names:
    asked, model = {}, Fixed(DummyModelConfig(cache_dir=f"{out}-cache"))
    options = PipelineParameters(ParallelismManager.NONE, max_samples=ROWS)
    job = Pipeline(name, options, EvaluationTracker(f"{out}-logs"), model=model)
    job.evaluate()
    totals = job.get_results()["results"]["all"]
    # A likelihood is the dummy model's random draw, which no reply can give.
    for metric in (metric for task in job.tasks_dict.values() for metric in task.metrics):
        if metric.category is SamplingMethod.LOGPROBS:
            totals.pop(metric.metric_name, None)
    found[name] = {"asked": asked, "totals": {k: v for k, v in totals.items() if "stderr" not in k}}
Path(out).write_text(json.dumps(found, default=float))
