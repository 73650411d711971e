# What the policy is and needs. Latched, and published once everything is compiled.

string checkpoint        # its folder, or a server's URL
string device            # as JAX names it; empty for someone else's server
uint16 horizon           # rows in a chunk
float64 rate             # rows per second
uint16 joints            # values in a row
string[] sampling_modes  # of plain, attention, consensus, guided, paint
string[] camera_keys     # the checkpoint's
string[] camera_names    # the station's, one for each key
uint16 image_size        # pixels along each side; 0 if that is not known
string resize_rule       # letterbox_pil_bilinear, which the observer applies; or none, for whole frames
float64 latency          # seconds that a warm call takes, padding included
