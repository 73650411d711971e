# The executor asks for a chunk. Only one request is in flight.

builtin_interfaces/Time stamp
uint64 id                           # never repeats, even after a restart
builtin_interfaces/Time not_before  # the frames must be at least this new; zero for the newest at hand
string strategy                     # NAME or NAME:key=value,...
string prompt
string[] joint_names
float64[] state                     # measured positions, in the order of joint_names
float64[] previous                  # rows x joints to inpaint, row-major, in absolute robot units; may be empty
uint16 delay                        # how many of those rows are frozen
