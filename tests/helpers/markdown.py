"""Random text made of what is special in Markdown."""

from hypothesis import strategies as st
from support import BEGIN, END

PIECES = st.sampled_from(
    [
        BEGIN,
        END,
        "\n",
        "\n",
        "\r\n",
        "\r",
        "```",
        "~~~",
        "    ",
        "- ",
        "> ",
        "<!--",
        "-->",
        "@.env",
        "`",
        "\\",
        "<b>",
        "# ",
        "*",
        "_",
        "+",
        "\ufeff",
        "x",
        " ",
    ]
)
TEXT = st.lists(PIECES | st.text(max_size=3), max_size=14).map("".join)
