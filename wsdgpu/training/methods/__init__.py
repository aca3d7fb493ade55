"""The training methods, one in each module.

To add a method, write a module that sets `METHOD` to an instance of `training.method.Method`, and add its name to
the table `METHODS` in `wsdgpu.core.settings`. That table lives there so that the command line can list the methods
without importing them.
"""

from importlib import import_module

from wsdgpu.core import settings
from wsdgpu.training.method import Method

METHODS: dict[str, Method] = {
    name: import_module(f"{__name__}.{name.replace('-', '_')}").METHOD for name in settings.METHODS
}
