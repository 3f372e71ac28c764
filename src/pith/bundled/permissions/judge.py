"""What the rules say of a call. A call is split into its deeds, and the sternest verdict stands."""

import os
from collections.abc import Callable, Container

from msgspec import Struct

from pith.api import ToolCall
from pith.bundled.permissions.rules import Rule, Verdict


class Objection(Struct, frozen=True):
    """`subject` is what "always" would allow from then on."""

    verdict: Verdict
    subject: str
    reason: str = ""


class Judge:
    """With `review`, whatever changes something is asked about unless a rule allows it."""

    def __init__(
        self,
        rules: list[Rule],
        project: str,
        resolve: Callable[[str], str],
        rule_files: Container[str] = (),
        *,
        review: bool,
    ) -> None:
        self._rules, self.project, self._resolve = rules, project, resolve
        self._rule_files, self.review = rule_files, review

    def objections(self, call: ToolCall, *, delegates: bool = False) -> list[Objection]:
        command, path = call.arguments.get("command"), call.arguments.get("path")
        if call.name == "bash" and isinstance(command, str):
            found = self._of_script(command)
        elif call.name in ("write", "edit") and isinstance(path, str):
            found = [self.of_path(["write"], self._resolve(path), review=self.review)]
            if call.name == "edit":  # A failed edit quotes the nearest lines.
                found.append(self.of_path(["read"], self._resolve(path), review=False))
        elif call.name in ("read", "grep", "find", "ls"):
            found = [self.of_path([call.name, "read"], self._resolve(str(path or ".")), review=False)]
        else:
            texts = [value for value in call.arguments.values() if isinstance(value, str)]
            named = self.rules_for(call.name)
            rules = [rule for rule in named if rule.pattern == "*" or any(map(rule.matches_text, texts))]
            found = [weigh(rules, call.name, review=self.review and call.effect != "read" and not delegates)]
            if isinstance(path, str):
                kinds = ["read"] if call.effect == "read" else ["write", "read"]
                found += [self.of_path([kind], self._resolve(path), review=False) for kind in kinds]
        return [objection for objection in found if objection]

    def withholds(self, call: ToolCall, path: str) -> bool:
        """Whether a call that was let through must leave out a file that it came across."""
        start = self._resolve(str(call.arguments.get("path") or "."))
        rules = [
            rule
            for rule in self.rules_for(call.name, "read")
            if rule.matches_path(path, self.project)
            and not (rule.verdict == "ask" and rule.matches_path(start, self.project))
        ]
        return weigh(rules, path, review=False) is not None

    def rules_for(self, *tools: str) -> list[Rule]:
        return [rule for rule in self._rules if any(map(rule.names, tools))]

    def restricting(self, *tools: str) -> list[Rule]:
        return [rule for rule in self.rules_for(*tools) if rule.verdict != "allow"]

    def of_path(self, tools: list[str], path: str, *, review: bool) -> Objection | None:
        rules = [rule for rule in self.rules_for(*tools) if rule.matches_path(path, self.project)]
        real = os.path.realpath(path)
        name = real.removeprefix(os.path.join(os.path.realpath(self.project), ""))
        subject = f"{'changing' if 'write' in tools else 'reading'} {name}"
        objection = weigh(rules, subject, review=review)
        if not objection and "write" in tools and real in self._rule_files:
            return Objection("ask", subject, "that file holds the rules")
        return objection

    def _of_script(self, source: str) -> list[Objection | None]:
        all_allowed = not self.review or any(rule.pattern == "*" for rule in self.rules_for("bash"))
        if all_allowed and not self.restricting("bash", "write", "read"):
            return []
        from pith.bundled.permissions.scripts import ScriptJudge

        return list(ScriptJudge(self, source).objections())


def weigh(rules: list[Rule], subject: str, *, review: bool) -> Objection | None:
    """Deny wins, then ask, unless the user has allowed a special case of what they ask about."""
    allowing = [rule for rule in rules if rule.verdict == "allow"]
    for rule in sorted(rules, key=lambda rule: rule.verdict != "deny"):
        excepted = not rule.from_project and any(allowed.narrows(rule) for allowed in allowing)
        if rule.verdict == "deny" or (rule.verdict == "ask" and not excepted):
            return Objection(rule.verdict, subject, f"the rule `{rule.text}` matches `{subject}`")
    return Objection("ask", subject) if review and not allowing else None
