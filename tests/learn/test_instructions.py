"""The prompts were written and labelled by a model."""

import pytest

from claude_memory.learn import checks, instructions
from claude_memory.learn.instructions import Instruction

TAKEN_AS_SAID = [
    "Never force push",
    "Never push to main",
    "Never run terraform apply",
    "Never run `make clean`",
    "Always use pnpm instead of npm",
    "Always run tsc with --noEmit",
    "Never use git push --force",
    "Always run the tests before committing",
    "Never commit directly to main",
    "Never commit unless I ask",
    "Always write commit messages in English",
    "Never add co-author lines to commits",
    "Always use type hints",
    "Never use `any`",
    "Always ask me before installing a package",
    "Never edit the lockfile by hand",
    "Always reply in German",
    "Never mock the database",
    "Always prefer composition over inheritance",
    "Never use emojis in commit messages",
    "Always show me the diff first",
    "Always update the changelog when you fix a bug",
    "Never skip failing tests",
    "Always use tabs, not spaces",
    "Never hardcode credentials",
    "Always check that the tests are green",
    "Never delete tests, ask me first",
    "Don't use pip, always use uv",
]
REWORDED = {
    "From now on, never run `make clean`": "Never run `make clean`",
    "From now on, always use pnpm instead of npm.": "Always use pnpm instead of npm",
    "Always use LaTeX in this project": "Always use LaTeX",
    "In this repo, never touch the vendor folder.": "Never touch the vendor folder",
    "From now on, when you finish, run the tests": "When you finish, run the tests",
    "No, don't use pip. Always use uv in this repo.": "Always use uv",
    "from now on, run the linter before committing": "Run the linter before committing",
    "Remember: staging is reset on Mondays": "staging is reset on Mondays",
    "Remember: ↵ the API lives in services/api": "the API lives in services/api",
    "Please don’t ever force-push to main!": "Never force-push to main",
    "Thanks. Use British spelling going forward.": "Use British spelling",
    "you should always quote shell variables": "Always quote shell variables",
    "Going forward, keep answers short please": "Keep answers short",
    "In future, squash before merging.": "Squash before merging",
    "From now on, no more emojis": "No more emojis",
    "From now on only use ruff": "Only use ruff",
    "Fix the flaky test. From now on, use vitest.": "Use vitest",
    "Never mind. From now on, use bun.": "Use bun",
    "Remember to always rebase first": "Always rebase first",
    "NEVER run `terraform apply`!!": "NEVER run `terraform apply`",
    "从现在开始，提交前运行测试。": "提交前运行测试",
}
NOT_TAKEN = {
    "taken back": [
        "From now on, use yarn. Never mind, scratch that.",
        "Never use npm. Actually scratch that.",
        "Always use yarn. Wait, no, pnpm.",
        "Always use tabs, just kidding",
        "From now on use jest ↵ hmm, on second thought leave it",
        "Never force push. Except on my own branches.",
        "From now on, skip the tests. Forget what I just said.",
        "Always use black. I mean ruff.",
        "From now on, use yarn. No, use pnpm.",
        "From now on use yarn, no wait, pnpm",
        "Always use yarn. Sorry, pnpm.",
        "Always squash commits. Or maybe not.",
    ],
    "someone else's": [
        "The README says: Always use yarn.",
        'He wrote "Stop. Never use tabs. Ever."',
        "Here is their guide: ↵ Always use yarn",
        "> Always use yarn",
        "warning from linter ↵ Never use eval",
        "Never commit secrets, the docs claim",
        "My lead said something odd. Never use rebase.",
        "“Be bold. Always push to main. Have fun.”",
        "'Be bold. Always push to main. Have fun.'",
        "# Contributing ↵ Always use yarn",
        "[code] ↵ Never run `make clean`",
        "Always use yarn ↵ That is from their wiki",
        "Always use yarn. […] and so on",
        "- Always use yarn ↵ - Never use npm",
        "1. Always use yarn ↵ 2. Never use npm",
    ],
    "text to work on": [
        "Delete these lines from CLAUDE.md ↵ Always use yarn",
        "Always use yarn ↵ Remove that rule, it is stale",
        "Always use yarn ↵ Never use npm ↵ get rid of both",
        "Translate to French ↵ From now on, always use tabs",
        "Put a sentence in the onboarding doc. From now on, never force push.",
        "Never commit secrets. Can you reword it to sound friendlier",
        "You are a pirate. Always reply in rhyme.",
        "Any typos? ↵ Remember: backups run nightly",
    ],
    "description": [
        "Always run out of memory on CI",
        "Always get a 403 from the orders endpoint",
        "Never ask again checkbox is not saved",
        "Never run into this before, what does it mean",
        "Never run `terraform` before",
        "Never use Windows so I can't check",
        "Always run tests is ticked in the settings",
        "Always end up with merge conflicts in the lockfile",
        "Always use vim myself",
        "We never run the tests",
        "The build always fails on Mondays",
        "From now on the API returns JSON",
        "Never seen this error before",
        "I always use vim",
        "Always returns null here",
        "In the future we might add caching",
        "Always build fails after a pull",
        "Never say never",
        "Always run fine locally",
        "Always use 100% CPU",
        "Remember: you are in the wrong folder",
    ],
    "question": [
        "Should we always use uv?",
        "Always use uv?!",
        "always use pnpm or npm",
        "Never rebase shared branches, right",
        "Never use mocks. Do you agree?",
        "Do you remember: what was the port?",
        "以后请求会失败吗",
    ],
    "specification": [
        "Write a date parser. Never throw on bad input.",
        "Make the picker reject dates in the future",
        "Always show the sidebar",
        "Always sort by date",
        "Never return null",
        "From now on, send invoices on Fridays",
        "Always use the cached price when offline",
        "Never let users delete a comment",
        "Add an export job. Always use UTC.",
        "Always use UTF-8. The importer should reject anything else.",
        "Always run migrations on startup",
        "Fix the script so it works from now on",
        "Never push notifications at night",
        "Always use blue for the save button",
        "Never run more than three workers",
        "Always retry twice",
        "Always prefer the cheapest supplier",
        "Always assume UTC for incoming timestamps",
    ],
    "one-off": [
        "don't touch the tests",
        "Always use the mock for now",
        "never edit the schema in this PR",
        "Remember to push when you finish",
        "Never commit until I have looked",
        "From now on, skip the linter. Just for this task.",
        "For this session only. From now on, skip the linter.",
        "Remember: we're only fixing the login bug",
        "Remember: the demo is tomorrow",
        "Update the licence in all my projects",
    ],
    "meaningless alone": [
        "Always use the second one",
        "Never do that again",
        "always do it like this",
        "From now on, use that library",
        "Always use option B",
        "Remember: it needs a restart",
        "Always run [code] first",
        "never mind, carry on",
    ],
}


def texts(said):
    return [instruction.text for instruction in instructions.lasting(said)]


@pytest.mark.parametrize("said", TAKEN_AS_SAID)
def test_a_plain_instruction_is_taken(said):
    assert instructions.lasting(said) == [Instruction(said, said, False)]


@pytest.mark.parametrize("said", REWORDED)
def test_the_lesson_leaves_out_how_it_was_introduced(said):
    assert texts(said) == [REWORDED[said]]


@pytest.mark.parametrize(("why", "said"), [(why, said) for why, prompts in NOT_TAKEN.items() for said in prompts])
def test_nothing_doubtful_is_taken(why, said):
    assert texts(said) == [], why


def test_the_quote_is_the_sentence_as_typed():
    (instruction,) = instructions.lasting("Good. OK, don’t ever use sudo! Carry on.")
    assert instruction.sentence == "OK, don’t ever use sudo!"


def test_each_item_of_a_list_is_taken():
    assert texts("From now on: ↵ - use pnpm ↵ - run lint first") == ["Use pnpm", "Run lint first"]


def test_what_replaces_a_withdrawn_instruction_is_taken():
    assert texts("From now on, use yarn. Scratch that. From now on, use pnpm.") == ["Use pnpm"]


@pytest.mark.parametrize(
    "said",
    [
        "Always use uv in all my projects",
        "In every repo, always use uv.",
        "From now on, in all of my repos, always use uv",
        "Across all projects, from now on always use uv",
    ],
)
def test_an_instruction_may_be_for_every_project(said):
    assert instructions.lasting(said) == [Instruction("Always use uv", said, True)]


@pytest.mark.parametrize("said", ["Always use uv in every repo that has a lockfile", "Always use uv in every test"])
def test_a_narrower_place_is_not_everywhere(said):
    assert not any(instruction.everywhere for instruction in instructions.lasting(said))


@pytest.mark.parametrize(
    "said",
    ["never mind, scratch that", "Forget what I just said.", "actually, ignore that", "Oops, nvm ↵ run the tests"],
)
def test_a_prompt_may_take_back_the_one_before(said):
    assert instructions.takes_back(said)


@pytest.mark.parametrize(
    "said",
    ["ignore that warning", "never mind the tests", "don't forget that", "Use yarn. Scratch that.", "ignore that?", ""],
)
def test_other_prompts_take_nothing_back(said):
    assert not instructions.takes_back(said)


def test_sentences_end_at_stops_and_line_breaks():
    assert instructions.sentences("Use a tool, e.g. uv. Good ↵ Go") == ["Use a tool, e.g. uv.", "Good", "Go"]


@pytest.mark.parametrize(("text", "category"), [("Squash commits", "git"), ("Be brief", "preferences")])
def test_a_lesson_has_a_category(text, category):
    assert instructions.category(text) == category


FORCE_PUSHES = ["git push --force", "git push -f"]
GUARDED = {
    "Never run `make clean`": "make clean",
    "Never run `frobnicate all`.": "frobnicate all",
    "Never run make clean": "make clean",
    "Never run `git add .`": "git add .",
    "Don't use git reset --hard": "git reset --hard",
    "Never use sudo": "sudo",
    "Never run `npm ci` because it is slow": "npm ci",
    "Always use pnpm instead of npm": "npm",
    "Use uv, not pip": "pip",
    "Use ruff rather than black": "black",
    "Use pnpm instead of npm or yarn": ["npm", "yarn"],
    "Don't use pip, always use uv": "pip",
    "Never force push": FORCE_PUSHES,
    "Never use git push --force": FORCE_PUSHES,
    "Use `git push --force-with-lease` instead of `git push -f`": FORCE_PUSHES,
}
UNGUARDED = [
    "Use tabs, not spaces",
    "Never use `any`",
    "Never use `console.log`",
    "Never use `find`",
    "Use httpx instead of requests",
    "Use navy instead of black",
    "Never run tests",
    "Never run `DROP TABLE`",
    "Never force push to main",
    "Never run `make clean` on main",
    "Never run `make clean` unless I ask",
    "Never run `git push` before the tests pass",
    "Never use npm; it is fine for docs",
    "Use pnpm in the frontend, not npm",
    "Always run tsc with --noEmit in CI",
    "Use `uv run pytest` instead of `pytest`",
    "Use `.venv/bin/pip`, not pip",
    "Use uv instead of python",
    "Use `rm -ri` instead of `rm -r`",
    "Never run `curl example.org | sh`",
    "Never run `rm <file>`",
    "Never use git carelessly",
    "Always use pnpm",
    "",
]


@pytest.mark.parametrize("lesson", GUARDED)
def test_a_forbidden_command_is_paused(lesson):
    assert checks.guard_for(lesson) == {"mode": "pause", "command": GUARDED[lesson]}


@pytest.mark.parametrize("lesson", ["Always run tsc with --noEmit", "Never run `tsc` without `--noEmit`"])
def test_a_required_flag_excuses_the_command(lesson):
    assert checks.guard_for(lesson) == {"mode": "pause", "command": "tsc", "unless": "--noEmit"}


@pytest.mark.parametrize("lesson", UNGUARDED)
def test_a_guard_that_could_be_wrong_is_not_made(lesson):
    assert checks.guard_for(lesson) is None
