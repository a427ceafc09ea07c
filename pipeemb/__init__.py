"""A fixed map of an AutoML search space, and where the optimiser went on it."""

import lazy_loader

# The names stand in __init__.pyi, where editors see their types. Each loads its module on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
