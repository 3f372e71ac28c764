"""What the user attaches to a prompt, made fit for the model."""

from pith.api import Agent, Image, PithError
from pith.api import workspace as files

MAX_BYTES = 64 << 20


def attachment(agent: Agent, origin: str, data: bytes, images: list[Image]) -> str:
    """The text of `data`. An image joins `images` instead, and the text is a note on its scaling."""
    if len(data) > MAX_BYTES:
        raise PithError(f"{origin} is larger than {MAX_BYTES >> 20} MB")
    if files.image_type(data):
        limits = agent.model.input_limits.images.resize if agent.model else None
        image, note = files.load_image(data, resize=agent.config.settings.images.auto_resize, limits=limits)
        images.append(image)
        return note
    text = files.decode_text(data)
    if text is None:
        raise PithError(f"{origin} is neither text nor an image")
    return agent.state(files.Mask).text(text.removesuffix("\n"))
