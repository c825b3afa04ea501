"""The builtins that have no cases, and why."""

from builder import schema
from registry import litert_cannot_run

litert_cannot_run("ATTENTION", "RUN_MODEL", because="only circle has them")
litert_cannot_run("CALL", "CONCAT_EMBEDDINGS", because="its interpreter has no kernels for them")
litert_cannot_run(
    "CUSTOM", "DELEGATE", "PLACEHOLDER_FOR_GREATER_OP_CODES", because="they are only markers"
)
litert_cannot_run(
    *(name for name in vars(schema.BuiltinOperator) if name.startswith("STABLEHLO_")),
    because="it runs only a part of StableHLO, which we carry along untouched",
)
