"""Files and processes behind one replaceable interface."""

from typing import TYPE_CHECKING

from pith.types.lazy import exports

if TYPE_CHECKING:
    from pith.workspace.atomic import replacing
    from pith.workspace.background import log_in_background
    from pith.workspace.base import Completed, Env, Launch, Stat, Workspace, WorkspaceWrapper
    from pith.workspace.folders import ancestors, home_relative, make_private_folder
    from pith.workspace.images import image_type, load_image
    from pith.workspace.listing import find_paths, list_files, ripgrep
    from pith.workspace.local import LocalWorkspace
    from pith.workspace.log import LOG_LIMIT, create_log, save_output
    from pith.workspace.mask import MARKER, Mask, hide
    from pith.workspace.process import LARGE_HEAP_ENV, Child, Process
    from pith.workspace.scrub import Scrubber
    from pith.workspace.text import Encoding, decode_text, encoding_of
else:
    __getattr__ = exports(
        __name__,
        {
            "pith.workspace.atomic": "replacing",
            "pith.workspace.folders": "ancestors home_relative make_private_folder",
            "pith.workspace.base": "Completed Env Launch Stat Workspace WorkspaceWrapper",
            "pith.workspace.background": "log_in_background",
            "pith.workspace.images": "image_type load_image",
            "pith.workspace.listing": "find_paths list_files ripgrep",
            "pith.workspace.local": "LocalWorkspace",
            "pith.workspace.log": "LOG_LIMIT create_log save_output",
            "pith.workspace.mask": "MARKER Mask hide",
            "pith.workspace.process": "LARGE_HEAP_ENV Child Process",
            "pith.workspace.scrub": "Scrubber",
            "pith.workspace.text": "Encoding decode_text encoding_of",
        },
    )
