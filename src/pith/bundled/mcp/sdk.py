"""Importing the official SDK, which takes over half a second to define some 550 pydantic models."""

import asyncio
import gc
import sys
from importlib import import_module
from threading import Lock

_importing = Lock()


async def import_sdk(*, http: bool = False) -> None:
    for name in ("connection", "http") if http else ("connection",):
        await asyncio.to_thread(_import, f"{__package__}.{name}")


def _import(module: str) -> None:
    with _importing:
        if module in sys.modules:
            return
        collecting, frozen = gc.isenabled(), gc.get_freeze_count()
        gc.disable()
        from pydantic import BaseModel

        usual = BaseModel.model_config
        BaseModel.model_config = usual | {"defer_build": True}  # a client uses few of the models
        try:
            import_module(module)
        finally:
            BaseModel.model_config = usual
            gc.freeze()  # or the collector would search them all for garbage, once in each generation
            if not frozen:  # a program that embeds pith keeps its heap collectable
                gc.unfreeze()
            if collecting:
                gc.enable()
