"""From a tool's rows to a task. Every adapter ends in `builder`.

builder          cases and results from rows, then ids, graders and verdicts
verdicts         a native value as a score; the deciding metric; a row's verdict
harness          feeds the builder from samples and metrics, for tools with no pass flags
harness_rows     a task, its attempts and pass@k, for harnesses that log no task's config
harness_files    the folders, time stamps and printed values of a harness's files
cleaning         takes keys and private paths out of a task
cells            the cells and columns of a table of results
"""
