# Copy this to .github/workflows/, and set the repository variable CLAUDE_MEMORY_GIT_URL
# to the git URL of claude-memory, ending in @COMMIT.
name: Rules
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
      SOURCE: ${{ vars.CLAUDE_MEMORY_GIT_URL }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "git+$SOURCE"
      - run: claude-memory check --github --against "$BASE"
      - run: claude-memory diff "$BASE" >> "$GITHUB_STEP_SUMMARY"
