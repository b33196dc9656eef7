# What bringup.launch.py and the demo set beyond the nodes' defaults. `ros2 param describe` explains each parameter.
# Your own file, given as params_file, is applied on top of this one.
/**/servo_driver:
  ros__parameters:
    enable_simulated: true  # A real port is never enabled without a call to `enable` or `enable_at_park`.
