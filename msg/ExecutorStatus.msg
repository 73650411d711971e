# Of the executor, or of the YAM driver. Latched, and published on every change.

builtin_interfaces/Time stamp
string state  # docs/hardware.md lists them
string cause  # why it waits, cannot be armed, holds or has faulted
