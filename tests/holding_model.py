"""What holds, written a second time and as plainly as can be. It shares no code with the product.

Paths are sets of folders, and days are numbers.
"""

from dataclasses import dataclass, field, replace

FOLDERS = frozenset({"", "web", "web/old", "api"})
FOR_GOOD = 10**6


@dataclass(frozen=True)
class Rule:
    text: str
    project: str | None  # None for every project
    folders: frozenset = FOLDERS
    last_day: int = FOR_GOOD
    guard: str = ""  # its mode
    exception_to: frozenset = frozenset()
    supersedes: frozenset = frozenset()
    is_active: bool = True
    was_shared: bool = False


@dataclass
class World:
    patterns: dict = field(default_factory=dict)  # the user's own, by id
    files: dict = field(default_factory=lambda: {"main": {}, "side": {}})  # the shop's rules file on each branch
    mutes: dict = field(default_factory=dict)  # (id, project, folders): last day
    branch: str = "main"
    day: int = 0

    @property
    def file(self):
        return self.files[self.branch]

    def rules(self, project):
        """1. A rule has one owner: the file while that holds it, and otherwise its author's pattern."""
        own = {key: rule for key, rule in self.patterns.items() if rule.is_active and rule.project in (None, project)}
        return own | (self.file if project == "shop" else {})

    def holds(self, project):
        """2. It holds in its projects, paths and days, less its holes. 3. Only a link makes it give way."""
        rules, replaced = self.rules(project), set()
        for key in sorted(rules, key=lambda key: key not in self.file):
            if key not in replaced:
                replaced |= {old for old in rules[key].supersedes & rules.keys() if rules[old].was_shared}
        unmuted = {}
        for key, rule in rules.items():
            mutes = [mute[2] for mute, last in self.mutes.items() if mute[:2] == (key, project) and self.day <= last]
            is_on = self.day <= rule.last_day and key not in replaced
            unmuted[key] = rule.folders.difference(*mutes) if is_on else frozenset()
        left = {}
        for key, rule in rules.items():
            names = rule.supersedes | {key}
            holes = [unmuted[other] for other in rules if other != key and rules[other].exception_to & names]
            left[key] = unmuted[key].difference(*holes)
        return {key: replace(rules[key], folders=folders) for key, folders in left.items() if folders}

    def add(self, key, rule):
        """5. A person adds it, or an agent saves it with their words. 4. Its wording decides nothing."""
        self.patterns[key] = rule

    def edit(self, key, project, **changes):
        if key in self.patterns:
            self.patterns[key] = replace(self.patterns[key], **changes)
        if project == "shop" and key in self.file:
            self.file[key] = replace(self.file[key], **changes)

    def supersede(self, old_key, key, new, project):
        """3. It retires the old one if it covers all of its projects, paths and days. Otherwise it is an exception."""
        old = self.rules(project)[old_key]
        if not (new.project in (None, old.project) and new.folders >= old.folders and new.last_day >= old.last_day):
            self.add(key, replace(new, exception_to=frozenset({old_key})))
            return
        self.add(key, replace(new, supersedes=old.supersedes | {old_key}))
        if project == "shop" and old_key in self.file:
            self.share(key)
        self.forget(old_key, project)

    def forget(self, key, project):
        if project == "shop" and key in self.file:
            self.demote(key)
        self.edit(key, project, is_active=False)

    def share(self, key):
        self.patterns[key] = replace(self.patterns[key], was_shared=True)
        self.file[key] = replace(self.patterns[key], project="shop")

    def demote(self, key):
        """1. It hands the rule back as it stands. A teammate's rule holds only while the file has it."""
        rule = self.file.pop(key)
        if key in self.patterns:
            self.patterns[key] = replace(rule, project=self.patterns[key].project, was_shared=False)
