"""rclpy shells: messages in, one call, messages out."""
