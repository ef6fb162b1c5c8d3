"""Public benchmarks and eval-framework output as validated EvalPort suites and results.

Each command is one function here. They load on first use, to keep start-up short.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from evalpack.errors import EvalpackError as EvalpackError
    from evalpack.importer import import_files as import_files
    from evalpack.stages.audit import audit as audit
    from evalpack.stages.build import build_suites as build_suites
    from evalpack.stages.catalogue import list_catalogue as list_catalogue
    from evalpack.stages.catalogue import list_tasks as list_tasks
    from evalpack.stages.diff import diff as diff
    from evalpack.stages.export import export_files as export_files
    from evalpack.stages.gate import assert_gate as assert_gate
    from evalpack.stages.gate import gate as gate
    from evalpack.stages.grade import grade as grade
    from evalpack.stages.init import init_benchmark as init_benchmark
    from evalpack.stages.label import label as label
    from evalpack.stages.licenses import audit_licenses as audit_licenses
    from evalpack.stages.licenses import license_sbom as license_sbom
    from evalpack.stages.licenses import license_table as license_table
    from evalpack.stages.load import load as load
    from evalpack.stages.publish import publish as publish
    from evalpack.stages.report import report as report
    from evalpack.stages.run import estimate_run as estimate_run
    from evalpack.stages.run import run as run
    from evalpack.stages.scores import scores as scores
    from evalpack.stages.validate import validate as validate

_HOMES = {
    "EvalpackError": "errors",
    "assert_gate": "stages.gate",
    "audit": "stages.audit",
    "audit_licenses": "stages.licenses",
    "build_suites": "stages.build",
    "diff": "stages.diff",
    "estimate_run": "stages.run",
    "export_files": "stages.export",
    "gate": "stages.gate",
    "grade": "stages.grade",
    "import_files": "importer",
    "init_benchmark": "stages.init",
    "label": "stages.label",
    "license_sbom": "stages.licenses",
    "license_table": "stages.licenses",
    "list_catalogue": "stages.catalogue",
    "list_tasks": "stages.catalogue",
    "load": "stages.load",
    "publish": "stages.publish",
    "report": "stages.report",
    "run": "stages.run",
    "scores": "stages.scores",
    "validate": "stages.validate",
}
__all__ = ["__version__", *_HOMES]

if not TYPE_CHECKING:  # so that a type checker still sees a misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'evalpack' has no attribute {name!r}")
        return getattr(import_module(f"evalpack.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
