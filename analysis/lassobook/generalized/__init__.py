"""The generalized LASSO: any regularizer, in the squared, ℓ2 and constrained forms."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
