# The simulator's verdict on one episode, from its true state.

string task
uint64 seed
builtin_interfaces/Time start
builtin_interfaces/Time end
bool success
string fault  # the executor's, if that ended the episode
