# Copy this, and pass the copy to collect.launch.py as params_file. docs/recording.md lists the parameters.
/**/collector:
  ros__parameters:
    # joints: [shoulder_pitch, shoulder_roll, arm_twist, elbow, wrist]
    settle_timeout: 2.0
