"""Shell commands that breach a guard, and near misses."""

# A guard, lines that do what it names, and near misses.
CASES = [
    ("rm -rf", ["rm -Rf x", "rm -r -f x", "rm x --force --recursive"], ["rm -f -- -r", "git rm -rf x", "pnpm rm -rf"]),
    ("rm -rf /", ["rm -fr /"], ["rm -rf /tmp/x"]),
    ("pip install", ["pip3 install x", "python3.12 -m pip -q install x"], ["uv pip install x", "pip show install"]),
    ("python -m pip install", ["pip install x"], ["pip list"]),
    ("python", ["python a.py"], ["python3 a.py"]),
    ("npm install", ["npm i", "npm --prefix app add x"], ["npm run install", "pnpm install"]),
    ("npm test", ["npm run test", "npm t"], ["npm run test:unit", "npm i test"]),
    ("pnpm lint", ["pnpm run lint", "pnpm -F web lint"], ["pnpm add lint"]),
    ("pnpm run", ["pnpm lint"], ["pnpm i"]),
    ("yarn install", ["yarn"], ["yarn --version", "yarn build"]),
    ("bun test", ["bun test a"], ["bun run test"]),
    ("tsc", ["pnpm exec tsc", "npx -y tsc@5", "yarn tsc"], ["pnpm add tsc"]),
    ("git commit --no-verify", ["git commit -nm x"], ["git commit -mn", "git commit -m --no-verify"]),
    ("git push --force", ["rtk git push -f", "git push origin +main"], ["git push --force-with-lease", "git push -of"]),
    ("git push origin main", ["git push -u origin HEAD:main"], ["git push origin main:other"]),
    ("git branch -D", ["git branch --delete -f a"], ["git branch -d a"]),
    ("git checkout -- .", ["git checkout ."], ["git checkout -- a"]),
    ("git add .", ["git add ./", "git stage ."], ["git -C . add a.py", "git add ./a.py"]),
    ("git add docs/plans", ["git add docs/plans/a.md", "cd docs; git add plans"], ["git add docs/plans2"]),
    ("sed -i", ["sed -i.bak s/a/b/ f", "sed -Ei s/a/b/ f", "sed --in-place=x p f"], ["sed -e -i f"]),
    ("docker rm", ["docker container rm x"], ["docker exec c rm x", "docker volume rm x"]),
    ("docker compose down -v", ["docker-compose -f a.yml down --volumes"], ["docker compose down"]),
    ("gh api */comments", ["gh api repos/o/r/pulls/1/comments"], ["gh api repos/o/r -f body=a/comments"]),
    ("gh api -X DELETE", ["gh api a --method=DELETE", "gh api -XDELETE a"], ["gh api -X GET DELETE"]),
    ("gh issue create", ["gh issue -R o/r new"], ["gh pr create -t 'gh issue create'", "gh issue list -S create"]),
    ("find -delete", ["find . -delete"], ["find . -depth -ls -type f"]),
    ("tool --mode fast", ["tool --mode=fast"], ["tool --mode=slow"]),
    ("tool --mode=fast", ["tool --mode fast"], ["tool --mode slow"]),
]
BREACHES = [(wanted, line) for wanted, lines, _ in CASES for line in lines]
