"""Runs a codec's decoder without any I/O."""

from pith.llm import ProviderError, codecs
from pith.llm.draft import Draft
from support.apis import model_for
from support.outside import shared


def decode(api, *chunks, **model):
    """The message, the events, and the error if there was one."""
    draft = Draft(model_for(api, **model))
    decoder, events, failure = codecs.decoder(draft), [], None
    try:
        for chunk in chunks:
            events += decoder.feed(chunk)
        events += decoder.close()
    except ProviderError as error:
        failure = error
    return draft.message(), events, failure


def recordings(folder):
    return {path.stem: path.read_bytes() for path in sorted(shared(f"recordings/{folder}").iterdir())}
