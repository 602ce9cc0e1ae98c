"""Tables of the aliases, subcommands and options of the programs that people guard most. This module is only data."""

NODE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
# Built-in subcommands. After pnpm, yarn or bun, any other word names a script or a tool.
NODE_BUILTINS = frozenset(
    "add audit bin cache ci config create dedupe deploy dlx env exec fetch global import info init install link list "
    "login ls outdated pack patch pm prune publish rebuild remove rm run store uninstall unlink update upgrade "
    "version view why workspace workspaces x".split()
)

# The options that say in which folder a command works.
FOLDER_OPTIONS = ("--prefix", "--dir", "--cwd", "--directory")

# Commands whose next operand is a subcommand.
COMMANDS_WITH_SUBCOMMANDS = frozenset(
    (
        "git,git stash,git remote,git worktree,git submodule,git lfs,git bisect,"
        "gh,gh pr,gh issue,gh repo,gh release,gh run,gh workflow,gh auth,gh secret,gh label,gh gist,"
        "docker,docker compose,docker container,docker image,docker volume,docker network,docker system,"
        "npm,npm run,pnpm,pnpm run,yarn,yarn run,bun,bun run,pip,uv,uv pip,uv tool,poetry,pipx,"
        "cargo,go,kubectl,terraform,brew"
    ).split(",")
)

# Each command's canonical name, and its aliases with commas between them.
_ALIASES_BY_COMMAND = {
    "rm": "remove-item,ri,del,erase,rd",
    "cp": "copy-item,copy,cpi",
    "mv": "move-item,move,mi,rename-item,ren",
    "sed": "gsed",
    "pytest": "py.test",
    "git add": "git stage",
    "git remote remove": "git remote rm",
    "gh pr create": "gh pr new",
    "gh issue create": "gh issue new",
    "gh repo create": "gh repo new",
    "gh release create": "gh release new",
    "docker compose": "docker-compose",
    "docker rm": "docker container rm,docker container remove",
    "docker rmi": "docker image rm,docker image remove",
    "docker ps": "docker container ls",
    "docker volume rm": "docker volume remove",
    **{f"docker {verb}": f"docker container {verb}" for verb in ("run", "exec", "stop", "kill", "restart")},
    **{f"docker {verb}": f"docker image {verb}" for verb in ("build", "push", "pull")},
    "npm install": "npm i,npm in,npm add",
    "npm uninstall": "npm un,npm rm,npm remove,npm r",
    "npm update": "npm up,npm upgrade",
    "npm exec": "npm x",
    "npm run": "npm run-script",
    "npm run test": "npm test,npm t",
    "npm run start": "npm start",
    "pnpm install": "pnpm i",
    "pnpm remove": "pnpm rm,pnpm uninstall,pnpm un",
    "pnpm update": "pnpm up,pnpm upgrade",
    "pnpm run test": "pnpm t",
    "bun install": "bun i",
    "bun add": "bun a",
    "bun remove": "bun rm",
}


def _index_by_alias(aliases_by_command: dict[str, str]) -> dict[str, str]:
    """Invert a table of comma-separated aliases, so that each alias maps to its command's canonical name."""
    command_by_alias = {}
    for command, aliases in aliases_by_command.items():
        for alias in aliases.split(","):
            command_by_alias[alias] = command
    return command_by_alias


ALIASES = _index_by_alias(_ALIASES_BY_COMMAND)

# Each command's options. `--force|-f` is one option, whose canonical name comes first. An option that ends in `=` takes
# a value, and an option that ends in `?` takes a value only if it is attached.
_MESSAGE = "--message|-m= --file|-F="
_SEARCH = "--regexp|-e= --file|-f= --after-context|-A= --before-context|-B= --context|-C= --max-count|-m="
OPTIONS = {
    "git": "-C= -c= --git-dir= --work-tree= --namespace=",
    "git add": "--all|-A --force|-f --update|-u --patch|-p --interactive|-i --dry-run|-n",
    "git branch": "--delete|-d --force|-f --move|-m --all|-a",
    "git checkout": "--force|-f -b= -B=",
    "git switch": "--force|-f|--discard-changes --create|-c= --force-create|-C=",
    "git init": "--initial-branch|-b= --template=",
    "git clone": "--branch|-b= --depth= --origin|-o= --filter= --config|-c=",
    "git clean": "--force|-f --dry-run|-n --exclude|-e=",
    "git commit": f"{_MESSAGE} --no-verify|-n --all|-a --signoff|-s --gpg-sign|-S? --untracked-files|-u? "
    "--reuse-message|-C= --reedit-message|-c= --author= --date= --trailer= --fixup=",
    "git log": "--grep= --author= -S= -G= --max-count|-n=",
    "git merge": f"{_MESSAGE} --strategy|-s= --strategy-option|-X=",
    "git pull": "--rebase|-r --force|-f",
    "git push": "--force|-f --delete|-d --set-upstream|-u --dry-run|-n --push-option|-o= --all|--branches "
    "--recurse-submodules= --repo=",
    "git rebase": "--interactive|-i --exec|-x= --onto= --strategy-option|-X=",
    "git restore": "--staged|-S --worktree|-W --source|-s=",
    "git rm": "--force|-f --dry-run|-n",
    "git mv": "--force|-f --dry-run|-n",
    "git stash": "--message|-m= --include-untracked|-u",
    "git tag": f"{_MESSAGE} --delete|-d --force|-f --annotate|-a",
    "git worktree": "--force|-f -b= -B=",
    "gh": "--repo|-R= --title|-t= --body|-b= --body-file|-F= --label|-l= --jq|-q= --json= --search|-S=",
    "gh api": "--method|-X= --raw-field|-f= --field|-F= --header|-H= --input=",
    "gh pr create": "--draft|-d --base|-B= --head|-H= --fill|-f",
    "gh pr merge": "--squash|-s --merge|-m --rebase|-r --delete-branch|-d",
    "docker": "--context= --host|-H= --config= --log-level=",
    "docker compose": "--file|-f= --project-name|-p= --profile= --env-file= --project-directory=",
    "docker compose down": "--volumes|-v",
    "docker compose up": "--detach|-d",
    "docker compose logs": "--follow|-f",
    "docker compose rm": "--force|-f",
    "docker rm": "--force|-f --volumes|-v",
    "docker rmi": "--force|-f",
    "docker run": "--volume|-v= --env|-e= --publish|-p= --name= --detach|-d",
    "docker system prune": "--all|-a --force|-f",
    "npm": "--global|-g --save-dev|-D --force|-f --prefix|-C= --workspace|-w= --registry= --loglevel=",
    "pnpm": "--global|-g --save-dev|-D --recursive|-r --filter|-F= --dir|-C=",
    "yarn": "--dev|-D --cwd=",
    "bun": "--global|-g --dev|-d|-D --cwd= --filter=",
    "pip": "--upgrade|-U --requirement|-r= --editable|-e= --index-url|-i= --python=",
    "uv": "--directory= --project= --python|-p=",
    "poetry": "--directory|-C=",
    "python": "-m= -c= -W= -X=",
    "pytest": "-k= -m= -p= --numprocesses|-n= --exitfirst|-x --collect-only|--co",
    "make": "--directory|-C= --file|-f= --dry-run|-n|--just-print",
    "kubectl": "--namespace|-n= --context= --kubeconfig= --filename|-f=",
    "curl": "--request|-X= --header|-H= --data|-d= --output|-o= --insecure|-k",
    "rm": "--recursive|-r|-R --force|-f",
    "cp": "--recursive|-r|-R --force|-f --target-directory|-t= --no-target-directory|-T",
    "mv": "--force|-f --target-directory|-t= --no-target-directory|-T",
    "touch": "--date|-d= --reference|-r= -t=",
    "sed": "--in-place|-i|-I? --expression|-e= --file|-f= --quiet|-n --regexp-extended|-E|-r",
    "perl": "-i? -e|-E= -M? -I?",
    **dict.fromkeys(("grep", "egrep", "fgrep"), f"--recursive|-r|-R {_SEARCH} --include= --exclude= --exclude-dir="),
    "rg": f"{_SEARCH} --glob|-g= --type|-t= --type-not|-T= --replace|-r=",
    "awk": "--file|-f= --field-separator|-F= --assign|-v= --include|-i=",
    "jq": "--from-file|-f=",
    # These are listed so that a word such as `-xzvf` is always read as one-letter options.
    **dict.fromkeys(("ls", "tar", "rsync", "tee"), ""),
}
# Their long options have one dash, so -name is not -n -a -m -e.
PROGRAMS_WITH_SINGLE_DASH_OPTIONS = frozenset("find go java zig terraform xcodebuild gcc clang ffmpeg".split())
# With one of these options, a test runner or a linter does not run its checks.
INFORMATION_ONLY_OPTIONS = frozenset(
    "--version --help -h -help --collect-only --dry-run --list --listTests --list-tests --no-run --fixtures "
    "--markers --setup-plan --showConfig --print-config --show-settings --show-files --init".split()
)
