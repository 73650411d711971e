# What the policy is and needs. Latched, and published once everything is compiled.

string checkpoint
string device
uint16 horizon           # rows in a chunk
float64 rate             # rows per second
uint16 joints
string[] sampling_modes  # of plain, attention, consensus, guided, paint
string[] camera_keys     # the checkpoint's
string[] camera_names    # the station's, one for each key
uint16 image_size        # pixels along each side
string resize_rule
float64 latency          # seconds that a warm call takes, padding included
