"""The side study of Task 7: `denoise` beside a baseline, and what each of its steps adds."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
