"""The statistical dimension of structured signals, and the error of the LASSO that it predicts."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
