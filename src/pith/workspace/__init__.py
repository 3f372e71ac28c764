"""Files and processes behind one replaceable interface."""

from typing import TYPE_CHECKING

from pith.types.lazy import exports

__all__ = [
    "RG",
    "Child",
    "Completed",
    "Encoding",
    "Env",
    "Launch",
    "LocalWorkspace",
    "Process",
    "Stat",
    "Workspace",
    "WorkspaceWrapper",
    "decode_text",
    "encoding_of",
    "image_type",
    "list_files",
    "load_image",
]

if TYPE_CHECKING:
    from pith.workspace.base import Completed, Env, Launch, Stat, Workspace, WorkspaceWrapper
    from pith.workspace.images import image_type, load_image
    from pith.workspace.listing import RG, list_files
    from pith.workspace.local import LocalWorkspace
    from pith.workspace.process import Child, Process
    from pith.workspace.text import Encoding, decode_text, encoding_of
else:
    __getattr__ = exports(
        __name__,
        {
            "pith.workspace.base": "Completed Env Launch Stat Workspace WorkspaceWrapper",
            "pith.workspace.images": "image_type load_image",
            "pith.workspace.listing": "RG list_files",
            "pith.workspace.local": "LocalWorkspace",
            "pith.workspace.process": "Child Process",
            "pith.workspace.text": "Encoding decode_text encoding_of",
        },
    )
