# How many rows of a chunk to trust, and how that was decided.

string method            # soft_pointer, soft_pointer_paper or consensus; empty if the strategy has no selector
int32 execution_steps    # run rows 0 to execution_steps - 1
int32 forward_horizon    # soft pointer only
int32 backward_horizon   # soft pointer only
int32 attention_step     # soft pointer only: the denoising step that was read, counted from 1
string[] setting_names
float64[] setting_values
bool official            # the authors' rule, with their constants
string upstream_commit   # of the authors' code that the rule reproduces
