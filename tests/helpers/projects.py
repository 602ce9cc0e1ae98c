"""Clones and their remotes."""

import subprocess

STARTER, ONE, TWO = (f"git.example/{name}" for name in ("acme/starter", "one/app", "two/app"))
SHOP_REMOTE = "git.example/acme/shop"


def clone_starter(user, name, url=f"https://{STARTER}"):
    folder = user.repository(name)
    user.git("remote", "add", "origin", url)
    return folder


def in_force_in(user, folder):
    return sorted(one["pattern"] for one in user.json("rules", cwd=folder)["rules"])


def git(folder, *arguments):
    subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True)


def clone_shop(user, name, url="git@git.example:acme/shop.git"):
    folder = user.repository(name)
    if url:
        git(folder, "remote", "add", "origin", url)
    return folder


def forbid_npm(user):
    identifier = user.json("add-pattern", "Use pnpm, not npm", "--project")["pattern"]["id"]
    user.run("promote", identifier)
    user.run("guard", identifier, "--mode", "deny", "--command", "npm install")
    return identifier


def is_npm_stopped(user):
    return user.bash("npm install").get("permissionDecision") == "deny"
