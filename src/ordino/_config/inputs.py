"""Values for the root module's variables, from the environment, files and the command line."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from ordino._addresses import quote
from ordino._config.model import Module, Variable
from ordino._diagnostics import (
    Diagnostic,
    DiagnosticError,
    Diagnostics,
    Range,
    SourceFile,
    did_you_mean,
    error,
)
from ordino._hcl import Attribute, evaluate, parse_expression, parse_file, read_source
from ordino._values import BOOL, NUMBER, STRING, ConversionError, Value, string, type_name

_ENVIRONMENT_PREFIX = "TF_VAR_"
_INVALID = "Invalid value for input variable"


class _Text(Struct, frozen=True):
    text: str
    origin: str


def gather_variables(
    root: Module,
    arguments: Sequence[tuple[Literal["var", "var-file"], str]],
    environ: Mapping[str, str],
    diagnostics: Diagnostics,
) -> dict[str, Value]:
    """The variables that were set, not yet converted. Only the last setting of each is read."""
    problems = Diagnostics()
    settings: dict[str, Attribute | _Text] = {}
    for key, text in environ.items():
        name = key.removeprefix(_ENVIRONMENT_PREFIX)
        if name != key and name in root.variables:
            settings[name] = _Text(text, f"the environment variable {key}")
    for kind, argument in [*(("var-file", name) for name in _automatic_files()), *arguments]:
        with problems.catching():
            settings.update(_read_option(argument) if kind == "var" else _read_file(argument, root))

    values = {}
    for name, setting in settings.items():
        variable = root.variables.get(name)
        with problems.catching():
            if variable is None:
                _report_undeclared(name, setting, root, diagnostics)
            elif isinstance(setting, _Text):
                values[name] = parse_variable(variable, setting.text, setting.origin)
            else:
                with _guarding_secrets(setting.range.file, root):
                    value = evaluate(setting.expression)
                    _check_fits(variable, value, setting.range.file.name, setting.expression.range)
                values[name] = value
        if variable and variable.deprecated:
            detail = f'The variable "{name}" is deprecated: {variable.deprecated}'
            diagnostics.warn("Deprecated variable", detail, variable.range)
    problems.raise_errors()
    return values


def parse_variable(variable: Variable, text: str, origin: str = "the prompt") -> Value:
    """Text is a string as it stands, unless the variable's type asks for more than a primitive."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise _invalid(variable, origin, "it is not UTF-8 text") from None
    if variable.type is None or variable.type.type in (STRING, NUMBER, BOOL):
        value = string(text)
    else:
        try:
            value = evaluate(parse_expression(SourceFile(f"<value for var.{variable.name}>", text)))
        except DiagnosticError:
            if not variable.is_secret:
                raise
            raise _invalid(variable, origin, 'it is not a constant such as ["a", "b"]') from None
    _check_fits(variable, value, origin)
    return value


def _check_fits(
    variable: Variable, value: Value, origin: str, subject: Range | None = None
) -> None:
    if variable.type is None:
        return
    try:
        variable.type.apply(value)
    except ConversionError as failure:
        # The explanation can name a key of the value.
        wanted = f"its type must be {type_name(variable.type.type)}"
        reason = wanted if variable.is_secret else str(failure)
        raise _invalid(variable, origin, reason, subject) from None


def _invalid(
    variable: Variable, origin: str, reason: str, subject: Range | None = None
) -> DiagnosticError:
    detail = f"The value from {origin} does not suit var.{variable.name}: {reason}."
    return error(_INVALID, detail, subject or variable.range)


def _automatic_files() -> list[str]:
    names = sorted(path.name for path in Path().iterdir())
    return [
        *(name for name in names if name in ("terraform.tfvars", "terraform.tfvars.json")),
        *(name for name in names if name.endswith((".auto.tfvars", ".auto.tfvars.json"))),
    ]


def _read_option(argument: str) -> dict[str, _Text]:
    name, equals, text = argument.partition("=")
    if not equals or name != name.strip():
        detail = "Write -var='NAME=VALUE', with an equals sign and no spaces around the name."
        raise error("Invalid -var option", detail)
    return {name: _Text(text, "the -var option")}


def _read_file(name: str, root: Module) -> dict[str, Attribute]:
    file = read_source(Path(name), name)
    with _guarding_secrets(file, root):
        body = parse_file(file)
        for block in body.unchecked().blocks:
            if block.type == "variable":
                detail = (
                    "This file only sets variables, as NAME = VALUE. Declare them in a .tf file."
                )
                raise error("Variable declaration in .tfvars file", detail, block.range)
        return body.just_attributes()


@contextmanager
def _guarding_secrets(file: SourceFile, root: Module) -> Iterator[None]:
    """An error's source line is printed, so in a file with secrets only its number is given."""
    try:
        yield
    except DiagnosticError as failure:
        if not any(v.is_secret and name in file.text for name, v in root.variables.items()):
            raise
        raise DiagnosticError(*map(_without_source, failure.diagnostics)) from None


def _without_source(found: Diagnostic) -> Diagnostic:
    place = f"See {found.subject}, which is not shown since the file sets a sensitive variable."
    # The parser's and the evaluator's details may quote the source too.
    detail = f"{found.detail} {place}" if found.summary == _INVALID else place
    return structs.replace(found, subject=None, detail=detail)


def _report_undeclared(
    name: str, setting: Attribute | _Text, root: Module, diagnostics: Diagnostics
) -> None:
    origin = setting.origin if isinstance(setting, _Text) else setting.name_range
    detail = (
        f"The root module has no variable {quote(name)}, which {origin} sets. "
        f"Declare it or leave the setting out.{did_you_mean(name, root.variables)}"
    )
    if isinstance(setting, _Text):
        raise error("Value for undeclared variable", detail)
    diagnostics.warn("Value for undeclared variable", detail)
