"""Reading pairs from ROS 2 bags, with no ROS installed."""
