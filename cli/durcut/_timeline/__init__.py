"""A history and its verdict as one self-contained web page. See docs/checker.md."""

from durcut._timeline.blocks import block_page
from durcut._timeline.document import write_page
from durcut._timeline.general import general_page
from durcut._timeline.page import Page, Series

__all__ = ["Page", "Series", "block_page", "general_page", "write_page"]
