"""What the user attaches to a prompt, made fit for the model."""

from pith.api import Agent, Image, PithError
from pith.api import workspace as files

MAX_BYTES = 64 << 20


def attachment(agent: Agent, origin: str, data: bytes, images: list[Image]) -> str:
    """The text of `data`. An image joins `images` instead, and the text is a note on its scaling."""
    if len(data) > MAX_BYTES:
        raise PithError(f"{origin} is larger than {MAX_BYTES >> 20} MB")
    if files.image_type(data):
        from pith.api.results import fit_image

        image, note = fit_image(agent, data)
        images.append(image)
        return note
    text = files.decode_text(data)
    if text is None:
        raise PithError(f"{origin} is neither text nor an image")
    return agent.state(files.Mask).text(text.removesuffix("\n"))


def from_base64(encoded: str) -> bytes:
    """Also takes a `data:` address."""
    import binascii

    try:
        return binascii.a2b_base64(encoded.rpartition(";base64,")[2])
    except ValueError:
        raise PithError("An attachment is not valid base64") from None
