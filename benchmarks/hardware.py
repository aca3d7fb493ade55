"""The line with which every benchmark names its hardware."""

import platform
import re
from pathlib import Path

from wsdgpu.core.choosing_device import usable_cores
from wsdgpu.core.device import Device


def hardware(device: Device) -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    processor = named[1] if named else platform.processor() or platform.machine()
    return (
        f"Hardware: {processor}, {usable_cores()} usable cores; device {device.name} ({device.description}); "
        f"{platform.system()}, Python {platform.python_version()}"
    )
