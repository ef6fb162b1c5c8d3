"""A summary does not depend on how its results were cut into batches."""

import pickle
import subprocess
import sys
from statistics import fmean

from hypothesis import given
from hypothesis import strategies as st

from evalpack.grading.resultset import Outcomes
from evalpack.scoring.tally import Tally
from evalpack.spec.model import GraderResult, Result, ResultError

GRADED = st.builds(
    GraderResult, st.sampled_from("ab"), st.just("x"), st.none() | st.floats(0, 1), st.booleans()
)
RESULT = st.builds(
    Result,
    st.sampled_from("pqr"),
    st.booleans(),
    st.lists(GRADED, max_size=3),
    st.sampled_from([None, "", "yes"]),
    error=st.sampled_from([None, None, ResultError(message="late")]),
    metadata=st.sampled_from([None, {"evalpack": {"truncated": True}}]),
)


@given(st.lists(RESULT, min_size=1, max_size=12), st.integers(1, 4))
def test_batches_from_workers_add_up_to_the_whole(results, size):
    merged, whole = Outcomes(), Outcomes(results)
    for start in range(0, len(results), size):
        merged.merge(pickle.loads(pickle.dumps(Outcomes(results[start : start + size]))))
    assert (merged.summary(), vars(merged)) == (whole.summary(), vars(whole))
    summary = merged.summary()
    assert summary.passed == sum(result.passed and not result.error for result in results)
    assert summary.passed + summary.failed + summary.skipped == len(results)
    scores = [g.score for result in results for g in result.grader_results if g.score is not None]
    assert summary.avg_score == (fmean(scores) if scores else None)


def test_an_error_is_never_a_pass():
    summary = Tally([Result("q", True, [], error=ResultError())]).summary()
    assert (summary.passed, summary.failed, summary.skipped) == (0, 0, 1)


def test_counting_loads_neither_arrow_nor_numpy():
    code = "import sys, evalpack.stages.grade; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert not {"pyarrow", "numpy"} & set(loaded.split())
