"""Summarising a part of the conversation, for extensions."""

from pith.agent.summary import file_lines, summarize, touched_files
