"""Making one target's copy of a kernel."""

from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, get_args, get_type_hints

import numba

from wsdgpu_kernels import primitives
from wsdgpu_kernels.kernel import Kernel


class Specializer:
    """Copies functions, with the target's primitives and the copies of the functions they call as their globals."""

    def __init__(self, target: ModuleType, jit: Callable[[FunctionType], Any]) -> None:
        self._target = target
        self._jit = jit
        self._callees: dict[FunctionType, Any] = {}

    def callee(self, function: Any) -> Any:
        """What compiled code on this target calls in place of `function`."""
        if function.__module__ == primitives.__name__:
            return getattr(self._target, function.__name__)
        if function not in self._callees:
            self._callees[function] = self._jit(self.copy(function))
        return self._callees[function]

    def copy(self, function: Any, **injected: Any) -> FunctionType:
        """A copy of `function` that calls this target's functions, and has `injected` among its globals."""
        scope = {**function.__globals__, **injected}
        for name in function.__code__.co_names:
            if isinstance(scope.get(name), FunctionType) and scope[name].__module__ != self._target.__name__:
                scope[name] = self.callee(scope[name])
        return FunctionType(function.__code__, scope, function.__name__)

    def launcher(self, template: Any, kernel: Kernel) -> FunctionType:
        """A copy of `template` in which `body` is the kernel's, named so that it has a cache file of its own."""
        launcher = self.copy(template, body=kernel.body)
        launcher.__name__ = launcher.__qualname__ = kernel.name
        return launcher


def signature(kernel: Kernel) -> tuple[Any, Any]:
    """The types of a launcher's arguments: the count, and a tuple of the kernel's own."""
    hints = get_type_hints(kernel.body, include_extras=True)
    own = [hint for name, hint in hints.items() if name != "return"][3 if kernel.has_lanes else 1 :]
    return numba.int64, numba.types.BaseTuple.from_types([_numba_type(hint) for hint in own])


def _numba_type(hint: Any) -> Any:
    if hint in (int, float, bool):
        return numba.typeof(hint())
    if hasattr(hint, "_fields"):
        fields = get_type_hints(hint, include_extras=True).values()
        return numba.types.BaseTuple.from_types([_numba_type(field) for field in fields], hint)
    _, element, dimensions = get_args(hint.__value__)
    return numba.types.Array(getattr(numba.types, element), dimensions, "C")
