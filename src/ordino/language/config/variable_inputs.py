"""Values for the root module's variables, from the environment, files and the command line."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from ordino.base.addresses import quote
from ordino.base.diagnostics import (
    Diagnostic,
    DiagnosticError,
    Diagnostics,
    Range,
    SourceFile,
    did_you_mean,
    error,
)
from ordino.base.root import Root
from ordino.language.config.configuration import Module, Variable
from ordino.language.hcl import Attribute, evaluate, parse_expression, parse_file, read_source
from ordino.language.values import BOOL, NUMBER, STRING, ConversionError, Value, string, type_name

VariableArguments = Sequence[tuple[Literal["var", "var-file"], str]]
"""Each `-var` and `-var-file`, in the order given."""

_ENVIRONMENT_PREFIX = "TF_VAR_"
_INVALID = "Invalid value for input variable"


class _Text(Struct, frozen=True):
    text: str
    origin: str


def gather_variables(
    root: Root, module: Module, arguments: VariableArguments, diagnostics: Diagnostics
) -> dict[str, Value]:
    """The variables that were set, not yet converted. Only the last setting of each is read."""
    problems = Diagnostics()
    settings = {name: text for name, text in _environment(root) if name in module.variables}
    settings |= _read_all(root, module, _automatic_files(root), problems)
    given = _read_all(root, module, arguments, problems)
    # What the command line gives to several roots need not be meant for each.
    settings |= {n: s for n, s in given.items() if n in module.variables or not root.label}

    values = {}
    for name, setting in settings.items():
        variable = module.variables.get(name)
        with problems.catching():
            if variable is None:
                _report_undeclared(name, setting, module, diagnostics)
            else:
                values[name] = _value(variable, setting, module)
        if variable and variable.deprecated:
            detail = f'The variable "{name}" is deprecated: {variable.deprecated}'
            diagnostics.warn("Deprecated variable", detail, variable.range)
    problems.raise_errors()
    return values


class GivenVariables:
    """What a test is given from outside. Its modules differ, so each is read when it is asked for.

    The `.tfvars` files of `test_directory` prevail over all else.
    """

    def __init__(
        self, root: Root, module: Module, arguments: VariableArguments, test_directory: str | None
    ) -> None:
        problems, self._module = Diagnostics(), module
        last = _automatic_files(root, test_directory) if test_directory else []
        self._settings = dict(_environment(root))
        self._settings |= _read_all(
            root, module, [*_automatic_files(root), *arguments, *last], problems
        )
        problems.raise_errors()

    @property
    def names(self) -> Collection[str]:
        return self._settings.keys()

    def value(self, variable: Variable) -> Value:
        return _value(variable, self._settings[variable.name], self._module)

    def undeclared(self, name: str, *, parses_text: bool) -> Value:
        """With `parses_text`, text that reads as a constant is that constant."""
        setting = self._settings[name]
        if not isinstance(setting, _Text):
            with _guarding_secrets(setting.range.file, self._module):
                return evaluate(setting.expression)
        if parses_text:
            with suppress(DiagnosticError):
                return evaluate(parse_expression(SourceFile("", setting.text)))
        return string(setting.text)


def _environment(root: Root) -> Iterator[tuple[str, Attribute | _Text]]:
    for key, text in root.environment.items():
        if (name := key.removeprefix(_ENVIRONMENT_PREFIX)) != key:
            yield name, _Text(text, f"the environment variable {key}")


def _read_all(
    root: Root, module: Module, arguments: VariableArguments, problems: Diagnostics
) -> dict[str, Attribute | _Text]:
    settings: dict[str, Attribute | _Text] = {}
    for kind, argument in arguments:
        with problems.catching():
            is_option = kind == "var"
            settings |= _read_option(argument) if is_option else _read_file(root, argument, module)
    return settings


def _value(variable: Variable, setting: Attribute | _Text, module: Module) -> Value:
    if isinstance(setting, _Text):
        return parse_variable(variable, setting.text, setting.origin)
    with _guarding_secrets(setting.range.file, module):
        value = evaluate(setting.expression)
        _check_fits(variable, value, setting.range.file.name, setting.expression.range)
    return value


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


def _automatic_files(root: Root, directory: str = ".") -> VariableArguments:
    names = sorted(path.name for path in root.path(directory).glob("*.tfvars*"))
    chosen = [
        *(name for name in names if name in ("terraform.tfvars", "terraform.tfvars.json")),
        *(name for name in names if name.endswith((".auto.tfvars", ".auto.tfvars.json"))),
    ]
    return [("var-file", str(Path(directory, name))) for name in chosen]


def _read_option(argument: str) -> dict[str, _Text]:
    name, equals, text = argument.partition("=")
    if not equals or name != name.strip():
        detail = "Write -var='NAME=VALUE', with an equals sign and no spaces around the name."
        raise error("Invalid -var option", detail)
    return {name: _Text(text, "the -var option")}


def _read_file(root: Root, name: str, module: Module) -> dict[str, Attribute]:
    file = read_source(root.path(name), root.file_name(name), "replace")
    with _guarding_secrets(file, module):
        body = parse_file(file)
        for block in body.unchecked().blocks:
            if block.type == "variable":
                detail = (
                    "This file only sets variables, as NAME = VALUE. Declare them in a .tf file."
                )
                raise error("Variable declaration in .tfvars file", detail, block.range)
        return body.just_attributes()


@contextmanager
def _guarding_secrets(file: SourceFile, module: Module) -> Iterator[None]:
    """An error's source line is printed, so in a file with secrets only its number is given."""
    try:
        yield
    except DiagnosticError as failure:
        if not any(v.is_secret and name in file.text for name, v in module.variables.items()):
            raise
        raise DiagnosticError(*map(_without_source, failure.diagnostics)) from None


def _without_source(found: Diagnostic) -> Diagnostic:
    place = f"See {found.subject}, which is not shown since the file sets a sensitive variable."
    # The parser's and the evaluator's details may quote the source too.
    detail = f"{found.detail} {place}" if found.summary == _INVALID else place
    return structs.replace(found, subject=None, detail=detail)


def _report_undeclared(
    name: str, setting: Attribute | _Text, module: Module, diagnostics: Diagnostics
) -> None:
    origin = setting.origin if isinstance(setting, _Text) else setting.name_range
    detail = (
        f"The root module has no variable {quote(name)}, which {origin} sets. "
        f"Declare it or leave the setting out.{did_you_mean(name, module.variables)}"
    )
    if isinstance(setting, _Text):
        raise error("Value for undeclared variable", detail)
    diagnostics.warn("Value for undeclared variable", detail)
