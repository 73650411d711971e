# The operator's verdict on one run of `autohorizon trial`.

uint32 slot                    # its place in the trial's order, from 0; a discarded run is repeated
uint32 round                   # each candidate runs once in a round
string candidate               # the strategy, and the checkpoint if there are several
builtin_interfaces/Time start  # of the run
builtin_interfaces/Time end
string verdict                 # success, failure or discard
string fault                   # the executor's, if that ended the run
