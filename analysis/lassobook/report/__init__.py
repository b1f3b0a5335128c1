"""Runs notebooks, records their results, fills them into pages and compares them with a baseline."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
