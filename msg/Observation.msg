# A request with its frames. Together with the chunk's noise_seed it is enough to compute that chunk again.

ChunkRequest request
string[] camera_keys        # the checkpoint's, one for each image
sensor_msgs/Image[] images  # rgb8, resized by the policy's rule, with the cameras' own stamps
