"""The spelling of settings as command-line flags, in the parser and in messages."""

import ast
import re
import shlex

# The flags of the settings that are not simply --their-name.
_FLAGS = {
    "input": ["input"],
    "more_inputs": ["--more-input"],
    "output": ["-o", "--output"],
    "methods": ["-m", "--method"],
    "k": ["-k"],
    "params": ["--set"],
    "job_options": ["--job-option"],
}
_OTHERS = "method", "sweep", "overwrite", "dry_run", "llm", "llm_model"
_OF_READERS = "revision", "time", "every", "by", "date_order"


def flags_of(name: str) -> list[str]:
    return _FLAGS.get(name, [f"--{name.replace('_', '-')}"])


def _as_flag(match: re.Match[str]) -> str:
    from narrows.flows.config.sweep import Config  # These are slow to import.
    from narrows.taxonomy.language_model.settings import NamingOptions

    name, written = match.groups()
    if name not in {*Config.model_fields, *NamingOptions.model_fields, *_OTHERS, *_OF_READERS}:
        return match[0]
    flag = "-m" if name == "method" else flags_of(name)[0]
    try:
        value = ast.literal_eval(written or "None")
    except (ValueError, SyntaxError):
        return match[0]
    if isinstance(value, dict):
        pairs = [(f"{m}.{key}", v) for m, own in value.items() for key, v in own.items()]
        return " ".join(f"{flag} {key}={str(v).lower()}" for key, v in pairs)
    if value is False:
        return flag.replace("--", "--no-")
    return flag if value is None or value is True else f"{flag} {shlex.quote(str(value))}"


def as_flags(message: str) -> str:
    """Respell the settings that a message names, for someone who uses the command line.

    The library writes a setting in backquotes, as a Python caller would give it. So `text_column`
    becomes --text-column, `kind='vectors'` becomes --kind vectors, and `quotes=False` --no-quotes.
    """
    return re.sub(r"`(\w+)(?:=([^`]+))?`", _as_flag, message)
