"""Variables that Terraform or OpenTofu act on and Ordino does not. It says so, and goes on."""

from ordino.base.diagnostics import Diagnostics
from ordino.base.root import Root

_INSTEAD = {
    "TF_WARN_OUTPUT_ERRORS": "An error in an output stays an error. Wrap its value in try().",
    "TF_STATE_PERSIST_INTERVAL": "During an apply, Ordino saves the state about once a second.",
    "TOFU_CPU_PROFILE": "To see where the time goes, add -timings.",
}


def warn_of_unused_variables(root: Root, diagnostics: Diagnostics) -> None:
    unused = {name: advice for name, advice in _INSTEAD.items() if root.variable(name)}
    if root.variable("OTEL_TRACES_EXPORTER") == "otlp":
        unused["OTEL_TRACES_EXPORTER"] = "Ordino sends no traces of its own. See -timings."
    for name, advice in unused.items():
        diagnostics.warn("Environment variable not used", f"${name} is set. {advice}")
