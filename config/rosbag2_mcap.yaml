# For `ros2 bag record`. A chunk is in memory until it is full, so with the default of 768 KiB a killed recorder would
# lose many seconds.
chunkSize: 16384
