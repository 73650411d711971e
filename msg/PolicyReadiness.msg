# The answer to a PolicyOrder. Latched, and published again if the policy has lost and regained its server.

uint64 order_id
string error     # why it cannot be served; empty if it can
PolicyInfo info  # with the latency of that order's strategy
