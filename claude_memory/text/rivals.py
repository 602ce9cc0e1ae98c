"""Words that exclude each other: antonyms, and tools or styles that fill one slot."""

from claude_memory.text import terms

_GROUPS = """
enable disable | include exclude | allow forbid | allow deny | allow disallow | allow block | permit prohibit
accept reject | add remove | add omit | include omit | keep remove | keep delete | keep drop | keep discard
show hide | lock unlock | pin unpin | increase decrease | maximize minimize | maximise minimise | more less
more fewer | absolute relative | short long | short detailed | brief detailed | concise verbose
concise detailed | terse verbose | quiet verbose | small large | small big | single double | single multiple
public private | sync async | synchronous asynchronous | mutable immutable | explicit implicit
static dynamic | strict loose | strict lenient | required optional | mandatory optional | true false | on off
uppercase lowercase | upper lower | ascending descending | singular plural | leading trailing | top bottom
above below | first last | left right | inside outside | light dark | eager lazy | local remote | local global
local utc | formal informal | formal casual | manual automatic | manually automatically | named default
sequential parallel | sequentially parallel | stateless stateful | british american | present past
tabs spaces | lf crlf | http https | merge rebase squash | main master develop trunk | staging production
snake_case kebab-case camelCase PascalCase | npm pnpm yarn bun | pip uv poetry pipenv conda pdm
black ruff yapf autopep8 | ruff flake8 pylint | mypy pyright | pytest unittest | jest vitest mocha jasmine
prettier biome | eslint biome | playwright cypress selenium | webpack vite rollup esbuild parcel
postgres mysql sqlite mongodb mariadb | postgresql mysql sqlite mongodb mariadb | redis memcached
maven gradle | docker podman | json yaml toml xml | rest graphql grpc | axios fetch | requests httpx aiohttp
english spanish french german chinese japanese portuguese | bash zsh fish | aws azure gcp
monday tuesday wednesday thursday friday saturday sunday
"""

_GROUPS_OF: dict[str, set[int]] = {}
for _number, _group in enumerate(_GROUPS.replace("\n", "|").split("|")):
    for _word in _group.split():
        _GROUPS_OF.setdefault(terms.expand(_word)[0], set()).add(_number)


def are_rivals(one: str, other: str) -> bool:
    return not _GROUPS_OF.get(one, set()).isdisjoint(_GROUPS_OF.get(other, ()))


def rivals_of(term: str) -> list[str]:
    return [other for other in _GROUPS_OF if other != term and are_rivals(term, other)] if term in _GROUPS_OF else []
