"""The only place that knows about CPUs: JIT policy, vector instructions and threads.

Imports nothing else from the package.
"""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
