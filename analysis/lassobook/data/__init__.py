"""The report's data: the course's archive, a user's recording, or the synthetic default."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
