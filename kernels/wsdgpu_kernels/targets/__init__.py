"""What differs between the devices: the primitives, and how a kernel is compiled and launched."""
