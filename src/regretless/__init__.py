"""Repeated decisions under uncertainty, with the smallest regret that can be guaranteed.

Names load on first use, so that importing the package costs nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
