"""A command line that cannot be parsed, as one line with a remedy, like every other fault."""

from collections.abc import Sequence

from cyclopts import CycloptsError, MissingArgumentError, UnusedCliTokensError
from pydantic import ValidationError


def explain(error: CycloptsError, command: Sequence[str]) -> str:
    """`command` holds the command's name, or nothing if that is what is wrong."""
    see_help = f"See `{' '.join(['vos', *command])} --help`."
    if isinstance(error.__cause__, ValidationError):
        fault = error.__cause__.errors()[0]
        if not fault["loc"]:  # It lies between several settings.
            return f"{fault['msg']}. {see_help}"
        flag = f"--{fault['loc'][0]}".replace("_", "-")
        return f"{flag} {fault['input']} is not valid. {fault['msg']}."
    if isinstance(error, MissingArgumentError) and error.argument and not error.tokens_so_far:
        return f"no {error.argument.name} was given. {see_help}"
    if isinstance(error, UnusedCliTokensError):
        unused = " ".join(error.unused_tokens or [])
        return f"{unused} was not expected. Put its flag before it, or quotes round a name with spaces. {see_help}"
    return " ".join([*str(error).split(), see_help])
