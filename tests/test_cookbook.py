"""Each recipe in docs/guards.md, run as it is printed, stops a breach and passes a near miss."""

import re
import shlex

import pytest
from helpers.guards import commit_files
from support import ROOT


def read_recipes():
    page = (ROOT / "docs/guards.md").read_text(encoding="utf-8")
    script = re.search(r"(?ms)^## Cookbook$.*?^```bash\n(.*?)^```", page)[1]
    return {shlex.split(line)[2]: line for line in script.replace("\\\n", "").splitlines()}


def runs(command, branch=None, prompt=None, after=None):
    def act(user):
        if branch:
            user.git("switch", "-c", branch)
        if prompt:
            user.hook("UserPromptSubmit", prompt=prompt)
        if after:
            user.bash(after, event="PostToolUse")
        return user.bash(command).get("permissionDecisionReason", "")

    return act


def writes(path, content="text"):
    return lambda user: user.write(path, content).get("permissionDecisionReason", "")


def edits_and_finishes(after, path="cart.py", content="total = 0"):
    def act(user):
        edit = {"file_path": str(user.cwd / path), "content": content}
        user.hook("PreToolUse", tool_name="Write", tool_input=edit)
        user.hook("PostToolUse", tool_name="Write", tool_input=edit)
        user.bash(after, event="PostToolUse")
        return user.context("Stop", last_assistant_message="Done.")

    return act


RECIPES = read_recipes()
BREACH_AND_NEAR_MISS = {
    "Add tests with the change": (
        edits_and_finishes("ls", "src/cart.py"),
        edits_and_finishes("touch tests/test_cart.py", "src/cart.py"),
    ),
    "Give every branch a line in the changelog": (runs("git commit"), runs("echo a >> CHANGELOG.md && git commit -a")),
    "Never edit a committed migration": (writes("migrations/1.sql"), writes("migrations/2.sql")),
    "Leave no console.log in the code": (writes("a.js", "console.log(1)"), writes("a.js", "/* console.log(1) */")),
    "Do not read the secrets": (runs("grep TOKEN .env"), runs("cat .env.example")),
    "Never push to main": (runs("git push origin HEAD:main", branch="cart"), runs("git push origin v1.0")),
    "Use pnpm instead of npm or yarn": (runs("cd web && npm i"), runs("pnpm add npm-run-all")),
    "Never force push": (runs("git push --force-with-lease"), runs("git push --follow-tags")),
    "Allow direnv before make": (runs("make"), runs("make", after="direnv allow")),
    "Install after adding a dependency": (
        edits_and_finishes("ls", "package.json", '"zod": "^4"'),
        edits_and_finishes("ls", "package.json", '"name": "shop"'),
    ),
    "Stay off main when you commit": (runs("git commit -m fix"), runs("git commit -m fix", branch="cart")),
    "Open a pull request only when asked": (
        runs("gh pr create --fill", prompt="Fix the cart, but don't open a PR yet"),
        runs("gh pr create --fill", prompt="Fix the cart and open a PR"),
    ),
    "Leave co-author trailers out of messages": (
        runs("git commit -m fix -m 'Co-Authored-By: Claude'"),
        runs("git log --grep Co-Authored-By && git commit -m fix"),
    ),
    "Lint before pushing": (runs("git push", after="make lint --dry-run"), runs("git push", after="make lint")),
    "Run the tests after changing Python code": (
        edits_and_finishes(after="pytest --collect-only"),
        edits_and_finishes(after="uv run pytest"),
    ),
    "Never edit generated files": (runs("sed -i s/a/b/ gen/api.py"), runs("cp gen/api.py copy.py")),
    "Create no new Markdown files": (writes("SUMMARY.md"), writes("README.md")),
    "Avoid the any type": (writes("src/cart.ts", "let total: any"), writes("src/cart.ts", "let total: anyTotal")),
}


def test_every_recipe_has_a_case():
    assert RECIPES.keys() == BREACH_AND_NEAR_MISS.keys()


@pytest.fixture(params=RECIPES)
def rule(request, user):
    user.repository()
    commit_files(user, {"README.md": "A shop\n", "migrations/1.sql": ""})
    user.shell("bash", "-c", RECIPES[request.param])
    return request.param


def test_a_breach_is_stopped(user, rule):
    breach, _ = BREACH_AND_NEAR_MISS[rule]
    assert rule in breach(user)


def test_a_near_miss_passes(user, rule):
    _, near_miss = BREACH_AND_NEAR_MISS[rule]
    assert not near_miss(user)
    assert not user.faults()
