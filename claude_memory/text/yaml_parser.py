"""Parses YAML, keeping every scalar as a string.

Otherwise an id such as 0012e45 would become a number, and the field name `on` would become true.
"""

import json
from typing import Any

_MAX_BRACKET_DEPTH = 100


def parse_json_or_yaml(text: str) -> Any:
    """Parse text as JSON or, failing that, as YAML. Raise ValueError if it is neither."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return parse_yaml(text)


def parse_yaml(text: str) -> Any:
    """Parse YAML, keeping every scalar as a string. Raise ValueError, with a one-line message, if it is invalid."""
    import yaml

    class DepthLimitedLoader(yaml.BaseLoader):
        def fetch_more_tokens(self) -> None:
            """Scan on, unless brackets nest too deeply: the scanner's time grows with the square of the depth."""
            if self.flow_level > _MAX_BRACKET_DEPTH:
                raise ValueError("its brackets are nested too deeply")
            super().fetch_more_tokens()

    try:
        return yaml.load(text, DepthLimitedLoader)
    except (yaml.YAMLError, RecursionError, OverflowError, ValueError) as error:
        raise ValueError(" ".join(str(error).split())) from None
