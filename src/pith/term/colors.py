"""Colours as theme files write them. The matrices and fits are Björn Ottosson's, who defined Oklab."""

import math
import re
from collections.abc import Callable

from pith.term.capabilities import Rgb
from pith.term.theme import Color


def parse_color(value: str | int) -> Color:
    """Read hexadecimal, `oklch()`, `okhsl()`, a palette index, or "" for the default. Else ValueError."""
    if isinstance(value, int):
        return bytes([value])[0]
    value = value.strip().lower()
    if not value:
        return None
    if value.startswith("#"):
        red, green, blue = bytes.fromhex(re.sub("(.)", r"\1\1", value[1:]) if len(value) == 4 else value[1:])
        return red, green, blue
    if not (match := re.fullmatch(r"(oklch|okhsl)\((.*)\)", value)):
        raise ValueError(value)
    first, second, third = (
        float(part[:-1]) / 100 if part.endswith("%") else float(part.removesuffix("deg"))
        for part in match[2].replace(",", " ").split()
    )
    return _oklch(first, second, third) if match[1] == "oklch" else _okhsl(first, second, third)


def _linear(lightness: float, chroma: float, hue: float) -> tuple[float, float, float]:
    a, b = chroma * math.cos(math.radians(hue)), chroma * math.sin(math.radians(hue))
    long = (lightness + 0.3963377774 * a + 0.2158037573 * b) ** 3
    medium = (lightness - 0.1055613458 * a - 0.0638541728 * b) ** 3
    short = (lightness - 0.0894841775 * a - 1.2914855480 * b) ** 3
    return (
        4.0767416621 * long - 3.3077115913 * medium + 0.2309699292 * short,
        -1.2684380046 * long + 2.6097574011 * medium - 0.3413193965 * short,
        -0.0041960863 * long - 0.7034186147 * medium + 1.7076147010 * short,
    )


def _largest(holds: Callable[[float], bool]) -> float:
    low, high = 0.0, 1.0
    for _ in range(14):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


def _most_chroma(lightness: float, hue: float) -> float:
    return _largest(lambda chroma: all(0 <= value <= 1 for value in _linear(lightness, chroma, hue)))


def _oklch(lightness: float, chroma: float, hue: float) -> Rgb:
    linear = _linear(lightness, min(chroma, _most_chroma(lightness, hue)), hue)
    encoded = (12.92 * v if v <= 0.0031308 else 1.055 * v ** (1 / 2.4) - 0.055 for v in linear)
    red, green, blue = (min(255, max(0, round(255 * value))) for value in encoded)
    return red, green, blue


def _okhsl(hue: float, saturation: float, light: float) -> Rgb:
    lightness = (light * light + 0.206 * light) / (1.206 / 1.03 * (light + 0.03))
    if not (0.01 < light < 0.999 and saturation > 0):
        return _oklch(lightness, 0, hue)
    low, middle, most = _chroma_stops(lightness, hue)
    if saturation < 0.8:
        share = saturation / 0.8
        chroma = share * 0.8 * low / (1 - (1 - 0.8 * low / middle) * share)
    else:
        share, slope = (min(saturation, 1) - 0.8) / 0.2, 0.3125 * middle * middle / low
        chroma = middle + share * slope / (1 - (1 - slope / (most - middle)) * share)
    return _oklch(lightness, chroma, hue)


def _chroma_stops(lightness: float, hue: float) -> tuple[float, float, float]:
    """The chroma that saturation passes through near 0, at 0.8 and at 1."""
    a, b, darkness = math.cos(math.radians(hue)), math.sin(math.radians(hue)), 1 - lightness
    cusp_slope = _largest(lambda chroma: min(_linear(1, chroma, hue)) >= 0)
    cusp = max(_linear(1, cusp_slope, hue)) ** (-1 / 3)
    most = _most_chroma(lightness, hue)
    scale = most / min(lightness * cusp_slope, darkness * cusp * cusp_slope / (1 - cusp))
    s = -2.13704948 - 10.02301043 * b + a * (-4.24894561 + 5.38770819 * b + 4.69891013 * a)
    s = 0.11516993 + 1 / (7.44778970 + 4.15901240 * b + a * (-2.19557347 + 1.75198401 * b + a * s))
    t = -0.27087943 + 0.61223990 * b + a * (0.00299215 - 0.45399568 * b - 0.14661872 * a)
    t = 0.11239642 + 1 / (1.61320320 - 0.68124379 * b + a * (0.40370612 + 0.90148123 * b + a * t))
    low = ((0.4 * lightness) ** -2 + (0.8 * darkness) ** -2) ** -0.5
    return low, 0.9 * scale * ((s * lightness) ** -4 + (t * darkness) ** -4) ** -0.25, most
