"""The error that we raise for bad input, and the phrases its messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """An argument cannot be used. The message names the cause and the remedy."""


class LimitError(InputError):
    """The work is beyond a stated limit, by any route."""


def listing(items: Iterable[object], most: int = 5) -> str:
    """Join items for a sentence, cutting a long list short."""
    texts = [str(item) for item in items]
    if len(texts) > most:
        return f"{', '.join(texts[:most])} and {len(texts) - most:,} more"
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def counted(number: int, noun: str) -> str:
    """Return "1 row" or "2 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggestion(name: object, options: Iterable[object]) -> str:
    """Offer the option nearest to a misspelt name, or else list the options."""
    by_folded = {str(option).casefold(): option for option in options}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listing(map(repr, by_folded.values()), most=12)}."


def require_choice(argument: str, value: object, options: Sequence[str]) -> None:
    """Refuse a value that is not among an argument's named options."""
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{argument}={value!r} is not known. {suggestion(value, options)}")


def require_memory(n_numbers: float, what: str, remedy: str) -> None:
    """Refuse, before any work, a single array of more than 8 GB."""
    gigabytes = 8 * n_numbers / 1e9
    if gigabytes > 8:
        raise LimitError(f"{what} would take {gigabytes:,.0f} GB; the limit is 8 GB. {remedy}")
