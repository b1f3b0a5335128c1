"""Regularizers of the generalized LASSO: the value and the proximal operator of each."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
