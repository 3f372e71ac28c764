"""Which keys do what, by the action names of Pi's `keybindings.json`."""

import re
from collections.abc import Mapping

from pith.term.keys import MODIFIERS, NAMED_KEYS, Key, key_name
from pith.types.errors import did_you_mean

# action: (default keys, what it does). Those with no description belong to one picker, which shows them.
ACTIONS = {
    "tui.input.submit": ("enter", "Send, or steer a running task"),
    "app.message.followUp": ("alt+enter", "Queue a follow-up"),
    "app.message.dequeue": ("alt+up", "Take queued messages back"),
    "app.interrupt": ("escape", "Stop; twice for the session tree"),
    "app.clear": ("ctrl+c", "Clear the editor; twice to quit"),
    "app.exit": ("ctrl+d", "Quit, when the editor is empty"),
    "app.suspend": ("ctrl+z", "Suspend"),
    "app.tools.expand": ("ctrl+o", "Show or fold full output"),
    "app.thinking.toggle": ("ctrl+t", "Show or hide thinking"),
    "app.thinking.cycle": ("shift+tab", "Next thinking level"),
    "app.model.select": ("ctrl+l", "Choose a model"),
    "app.model.cycleForward": ("ctrl+p", "Next model"),
    "app.model.cycleBackward": ("ctrl+shift+p", "Previous model"),
    "app.message.copy": ("ctrl+x", "Copy the last answer"),
    "app.clipboard.pasteImage": ("ctrl+v", "Paste an image or text"),
    "app.editor.external": ("ctrl+g", "Edit in $EDITOR"),
    "app.history.search": ("ctrl+r", "Search earlier prompts"),
    "app.session.new": ("", "New session"),
    "app.session.tree": ("", "Session tree"),
    "app.session.fork": ("", "Fork the session"),
    "app.session.resume": ("", "Resume a session"),
    "tui.input.newLine": ("shift+enter ctrl+j", "New line"),
    "tui.input.tab": ("tab", "Complete"),
    "tui.editor.cursorUp": ("up", "Up, or an earlier prompt"),
    "tui.editor.cursorDown": ("down", "Down, or a later prompt"),
    "tui.editor.historyPrevious": ("", "Earlier prompt"),
    "tui.editor.historyNext": ("", "Later prompt"),
    "tui.editor.cursorLeft": ("left ctrl+b", "Left"),
    "tui.editor.cursorRight": ("right ctrl+f", "Right"),
    "tui.editor.cursorWordLeft": ("alt+left ctrl+left alt+b", "A word left"),
    "tui.editor.cursorWordRight": ("alt+right ctrl+right alt+f", "A word right"),
    "tui.editor.cursorLineStart": ("home ctrl+a", "Start of the line"),
    "tui.editor.cursorLineEnd": ("end ctrl+e", "End of the line"),
    "tui.editor.jumpForward": ("ctrl+]", "Forward to a character"),
    "tui.editor.jumpBackward": ("ctrl+alt+]", "Back to a character"),
    "tui.editor.pageUp": ("pageup ctrl+pageup", "A page up"),
    "tui.editor.pageDown": ("pagedown ctrl+pagedown", "A page down"),
    "tui.editor.deleteCharBackward": ("backspace shift+backspace", "Delete backward"),
    "tui.editor.deleteCharForward": ("delete shift+delete ctrl+d", "Delete forward"),
    "tui.editor.deleteWordBackward": ("ctrl+w alt+backspace", "Cut the word before"),
    "tui.editor.deleteWordForward": ("alt+d alt+delete", "Cut the word after"),
    "tui.editor.deleteToLineStart": ("ctrl+u", "Cut to the start of the line"),
    "tui.editor.deleteToLineEnd": ("ctrl+k", "Cut to the end of the line"),
    "tui.editor.yank": ("ctrl+y", "Put back the last cut"),
    "tui.editor.yankPop": ("alt+y", "Swap it for an earlier cut"),
    "tui.editor.undo": ("ctrl+-", "Undo"),
    "tui.input.copy": ("ctrl+c", ""),
    "tui.select.up": ("up", ""),
    "tui.select.down": ("down", ""),
    "tui.select.pageUp": ("pageup", ""),
    "tui.select.pageDown": ("pagedown", ""),
    "tui.select.confirm": ("enter", ""),
    "tui.select.cancel": ("escape ctrl+c", ""),
    "app.thinking.save": ("ctrl+s", ""),
    "app.models.save": ("ctrl+s", ""),
    "app.models.enableAll": ("ctrl+a", ""),
    "app.models.clearAll": ("ctrl+x", ""),
    "app.models.toggleProvider": ("ctrl+p", ""),
    "app.models.reorderUp": ("alt+up", ""),
    "app.models.reorderDown": ("alt+down", ""),
    "app.session.togglePath": ("ctrl+p", ""),
    "app.session.toggleSort": ("ctrl+s", ""),
    "app.session.toggleNamedFilter": ("ctrl+n", ""),
    "app.session.rename": ("ctrl+r", ""),
    "app.session.delete": ("ctrl+d", ""),
    "app.session.deleteNoninvasive": ("ctrl+backspace", ""),
    "app.tree.foldOrUp": ("ctrl+left alt+left", ""),
    "app.tree.unfoldOrDown": ("ctrl+right alt+right", ""),
    "app.tree.editLabel": ("shift+l", ""),
    "app.tree.toggleLabelTimestamp": ("shift+t", ""),
    "app.tree.filter.default": ("ctrl+d", ""),
    "app.tree.filter.noTools": ("ctrl+t", ""),
    "app.tree.filter.userOnly": ("ctrl+u", ""),
    "app.tree.filter.labeledOnly": ("ctrl+l", ""),
    "app.tree.filter.all": ("ctrl+a", ""),
    "app.tree.filter.cycleForward": ("ctrl+o", ""),
    "app.tree.filter.cycleBackward": ("ctrl+shift+o", ""),
}
_ALIASES = {"esc": "escape", "return": "enter"}


def canonical(key: str) -> str | None:
    """The name that the decoder gives to a key written as in "Shift+Ctrl+P", or None if it is no key."""
    key = "".join(key.lower().split())
    *modifiers, base = re.split(r"(?<=\w)\+", key)  # the last key may be + itself
    base = _ALIASES.get(base, base)
    if not set(modifiers) <= MODIFIERS.keys() or not (len(base) == 1 or base in NAMED_KEYS):
        return None
    return key_name(base, sum(MODIFIERS[modifier] for modifier in set(modifiers)))


class Bindings:
    """Wherever an action is asked for, a key such as "ctrl+s" can stand in for it."""

    def __init__(self, configured: Mapping[str, str | list[str]] | None = None) -> None:
        self.warnings: list[str] = []
        self._keys = {action: keys.split() for action, (keys, _) in ACTIONS.items()}
        for action, keys in (configured or {}).items():
            self._configure(action, [keys] if isinstance(keys, str) else keys)

    def keys(self, action: str) -> list[str]:
        return self._keys[action] if action in self._keys else [canonical(action) or action]

    def matches(self, key: Key, action: str) -> bool:
        return key.name in self.keys(action)

    def label(self, action: str) -> str:
        """The action's first key, for a hint."""
        return next(iter(self.keys(action)), "(unbound)").replace("escape", "esc")

    def _configure(self, action: str, keys: list[str]) -> None:
        if action == "$schema" or action.startswith("tui.altScreen."):
            return
        if action not in ACTIONS:
            self.warnings.append(f"{action} is not an action.{did_you_mean(action, ACTIONS)}")
            return
        names = {key: canonical(key) for key in keys}
        self.warnings += [f"{action}: {key!r} is not a key" for key, name in names.items() if not name]
        if not keys or any(names.values()):
            self._keys[action] = [name for name in names.values() if name]
