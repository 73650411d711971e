# Latched, and published on every change.

builtin_interfaces/Time stamp
string state  # waiting, idle, running, holding, stopping or fault
string cause  # why it waits, holds or has faulted
