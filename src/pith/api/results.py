"""Fitting long text, images and files into a tool's result, for extensions."""

from pith.agent.bulky import fit_text, keep, show_image
