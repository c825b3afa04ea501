"""Compiles and runs neural networks through the oned daemon. It needs oned's programs installed."""

from oned._compiler import compile
from oned._programs import Error
from oned._session import Port, Session

__all__ = ["Error", "Port", "Session", "compile"]
