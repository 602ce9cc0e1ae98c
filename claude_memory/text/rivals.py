"""Words that compete: opposite actions, values that fill one slot, and alternatives that can live together."""

from claude_memory.text import terms

_ACTIONS = """
enable disable | include exclude | allow forbid | allow deny | allow disallow | allow block | permit prohibit
accept reject | add remove | add omit | include omit | keep remove | keep delete | keep drop | keep discard
show hide | lock unlock | pin unpin | increase decrease | maximize minimize | maximise minimise
"""
_VALUES = """
more less | more fewer | absolute relative | short long | short detailed | brief detailed | concise verbose
concise detailed | terse verbose | quiet verbose | small large | small big | single double | single multiple
public private | sync async | synchronous asynchronous | mutable immutable | explicit implicit
strict loose | strict lenient | required optional | mandatory optional | true false | on off
uppercase lowercase | upper lower | ascending descending | singular plural | light dark | eager lazy | local utc
formal informal | formal casual | manual automatic | manually automatically | named default
sequential parallel | sequentially parallel | stateless stateful | british american | present past
tabs spaces | lf crlf | http https | merge rebase | snake_case kebab-case camelCase PascalCase
npm pnpm yarn bun | pip uv poetry pipenv pdm | black yapf autopep8 | pytest unittest | jest vitest mocha jasmine
maven gradle | docker podman | english spanish french german chinese japanese portuguese
"""
_ALTERNATIVES = """
static dynamic | leading trailing | top bottom | above below | first last | left right | inside outside
local remote | local global | merge rebase squash | main master develop trunk | staging production
pip uv poetry pipenv conda pdm | black ruff yapf autopep8 | ruff flake8 pylint | mypy pyright
prettier biome | eslint biome | playwright cypress selenium | webpack vite rollup esbuild parcel
postgres mysql sqlite mongodb mariadb | postgresql mysql sqlite mongodb mariadb | redis memcached
json yaml toml xml | rest graphql grpc | axios fetch | requests httpx aiohttp | bash zsh fish | aws azure gcp
monday tuesday wednesday thursday friday saturday sunday
"""


def _by_term(*tables: str) -> dict[str, set[str]]:
    groups: dict[str, set[str]] = {}
    for group in "".join(tables).replace("\n", "|").split("|"):
        members = {terms.expand(word)[0] for word in group.split()}
        for term in members:
            groups.setdefault(term, set()).update(members - {term})
    return groups


_OPPOSITE_ACTIONS = _by_term(_ACTIONS)
_EXCLUSIVE_VALUES = _by_term(_VALUES)
_RIVALS = _by_term(_ACTIONS, _VALUES, _ALTERNATIVES)


def are_opposite_actions(one: str, other: str) -> bool:
    return other in _OPPOSITE_ACTIONS.get(one, ())


def are_exclusive_values(one: str, other: str) -> bool:
    return other in _EXCLUSIVE_VALUES.get(one, ())


def are_rivals(one: str, other: str) -> bool:
    return other in _RIVALS.get(one, ())


def rivals_of(term: str) -> list[str]:
    return sorted(_RIVALS.get(term, ()))
