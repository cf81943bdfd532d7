"""The library's messages in the command's terms: options for arguments, and a file's lines."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from outsample.files.sheet import Sheet

ARGUMENT = re.compile(r"""(?<![\w(-])(cv|loss|missing|select)=["']?([\w.-]*\w)["']?""")
OTHER_ARGUMENTS = {
    "sample_weight is": "--weights is",
    "sample_weight must": "--weights must",
    "nested=False": "--no-nested",
    " as groups": " as --groups",
    "groups has only": "--groups has only",
    ", or pass effective_df=True": "",
}


def in_options(message: str) -> str:
    for argument, option in OTHER_ARGUMENTS.items():
        message = message.replace(argument, option)
    return ARGUMENT.sub(r"--\1 \2", message)


def in_places(sheet: "Sheet", message: str) -> str:
    """Name each row as the file numbers it. A quoted level or a column's name stays as it is."""
    names = [re.escape(name) for name in sheet.frame if re.search(r"row \d", name)]

    def place(found: re.Match[str]) -> str:
        if found[1] is None or int(found[1]) >= len(sheet.frame):
            return found[0]
        return sheet.place(sheet.frame.index[int(found[1])])

    placed = re.sub("|".join([*names, r"(?<![\w'])row (\d+)(?![\w'])"]), place, message)
    return placed.replace(", counting from 0", "")
