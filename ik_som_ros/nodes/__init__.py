"""ROS 2 nodes and adapters: convert, call the core once, convert back."""
