# The executor tells the policy what to get ready for. Latched. It is sent only if the strategy or the checkpoint changes,
# or if the policy was launched apart.

uint64 id             # never repeats, even after a restart
string strategy       # NAME or NAME:key=value,...
string checkpoint     # one of those that the policy was launched with; empty for the first
bool real             # the robot is not the simulator, so a bundled policy is refused
string[] joint_names  # the station's
