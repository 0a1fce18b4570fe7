"""gradvet from Python: `check`, `review` and `explain`."""

# Nothing is imported until it is used: under `python -m gradvet`, the reviewed folder is still on the path.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from gradvet.api import check, explain, review
    from gradvet.results import Edit, Explanation, Finding, GradvetError, Operator, Report
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'gradvet' has no attribute {name!r}")
        from gradvet import api, results

        return getattr(results if name[0].isupper() else api, name)

    def __dir__():
        return __all__


__all__ = [
    "Edit",
    "Explanation",
    "Finding",
    "GradvetError",
    "Operator",
    "Report",
    "check",
    "explain",
    "review",
]
