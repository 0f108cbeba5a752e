"""Ordino: a Terraform-compatible engine that shows a plan's order and explains every wait.

The command line and `ordino.api` are the public interface. The eight areas beside it are private,
and each imports only from those below it:

    cli          flags, prompts and exit codes
    operations   what a user asks for: init, plan, apply, check, fix
    output       values as text, JSON, Markdown, SARIF and HTML
    hazards      what is wrong with an order, and its repair
    engine       from a configuration and a state to changes, their order, and its run
    external     providers, installation, the state and its backends
    language     what the files mean
    base         what all of them need

docs/architecture.md follows one plan through them.
"""

__version__ = "0.1.0"
