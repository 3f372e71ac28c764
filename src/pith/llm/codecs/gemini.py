"""The rules of Gemini, which hold on Google's own API and on its chat completions alike."""

import re

UNSIGNED = "skip_thought_signature_validator"  # Gemini 3 wants a signature on a reply's first call


def is_gemini_3(model_id: str) -> bool:
    """Or later, as an alias with no number is."""
    numbered = re.search(r"gemini-(\d+)(?:[-.]|$)", model_id)
    return int(numbered[1]) >= 3 if numbered else model_id.startswith("gemini-")
