"""The search behind every door."""

from __future__ import annotations

import os

from claude_memory import limits
from claude_memory.errors import BadInput
from claude_memory.search import lexical
from claude_memory.store.catalog import Catalog
from claude_memory.text import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.models import View
    from claude_memory.store.home import Store


def by_meaning() -> bool:
    """Whether the `semantic` extra is installed and switched on."""
    from importlib.machinery import PathFinder

    if os.environ.get("CLAUDE_MEMORY_SEMANTIC", "").lower() in ("0", "off", "false"):
        return False
    return all(PathFinder.find_spec(name) for name in ("onnxruntime", "tokenizers", "huggingface_hub", "numpy"))


def check_length(text: str) -> None:
    if len(text) > limits.QUERY_CHARACTERS:
        raise BadInput(f"The text is over the limit of {limits.QUERY_CHARACTERS:,} characters. Shorten it.")


def ranked(catalog: Catalog, text: str, limit: int, where: str = lexical.SEARCHABLE) -> list[View]:
    check_length(text)
    wanted = lexical.query_terms(catalog, text)
    if terms.tokens(text) and not terms.of_query(text):
        # A stop word is indexed only where it is code, such as `this`, or all that a pattern says.
        indexed = lexical.rank(catalog, wanted, limit, where)
        scores = dict(list((indexed | lexical.holding(catalog, text, limit, where)).items())[:limit])
    elif text.strip() and by_meaning():
        from claude_memory.search import semantic

        scores = semantic.rank(catalog, text, wanted, limit, where)
    else:
        scores = lexical.rank(catalog, wanted, limit, where)
    views = catalog.views(list(scores))
    for view in views:
        view["score"] = float(f"{scores[view['id']]:.4g}")
    return views


def search(
    store: Store, text: str, limit: int = 10, *, all_projects: bool = False, retired: bool = False
) -> list[View]:
    """Best first. Retired records come last, and only on request."""
    catalog = Catalog(store, all_projects)
    results = ranked(catalog, text, limit)
    if retired and len(results) < limit:
        results += [view for view in ranked(catalog, text, limit - len(results), "NOT live") if not view["active"]]
    return [view for view in results if store.may_show(view)]
