# What the executor made of a chunk. It is in force from start until the next plan's start. Without rows it brakes.
# It comes again, with the same start and more of deviation, with each further trajectory.

uint64 request_id
builtin_interfaces/Time start
float64 period        # seconds between the entries of clock and deviation
float64 row_rate      # rows per second at full speed
string[] joint_names
float64[] rows        # rows x joints that may run, row-major, before the limits
uint16 selected       # how many of them were trusted; 0 if the strategy trusts no particular number
bool overridden       # the delay makes this plan run on beyond those
float64[] clock       # the fractional row at each period, until the command rests; negative while leading in
float64[] deviation   # at the same times, as far as sent: the most by which a limit moves a joint off its row
