# An SO-101 on its Feetech STS3215 bus servos. A channel is a servo's id. The limits are those of the maker's URDF.
# The counts assume that each servo reads 2048 at its joint's zero. Measure yours with `ik-som calibrate-servos`.
version: 1
controller: feetech
baud: 1000000
joints:
  shoulder_pan:
    channel: 1
    reversed: false
    known_angles:
    - {angle_deg: 0, count: 2048}
    - {angle_deg: 90, count: 3072}
    lower_deg: -110
    upper_deg: 110
    park_deg: 0
    max_speed_deg_s: 60
    max_acceleration_deg_s2: 180
  shoulder_lift:
    channel: 2
    reversed: false
    known_angles:
    - {angle_deg: 0, count: 2048}
    - {angle_deg: 90, count: 3072}
    lower_deg: -100
    upper_deg: 100
    park_deg: 0
    max_speed_deg_s: 60
    max_acceleration_deg_s2: 180
  elbow_flex:
    channel: 3
    reversed: false
    known_angles:
    - {angle_deg: 0, count: 2048}
    - {angle_deg: 90, count: 3072}
    lower_deg: -96.83
    upper_deg: 96.83
    park_deg: 0
    max_speed_deg_s: 60
    max_acceleration_deg_s2: 180
  wrist_flex:
    channel: 4
    reversed: false
    known_angles:
    - {angle_deg: 0, count: 2048}
    - {angle_deg: 90, count: 3072}
    lower_deg: -95
    upper_deg: 95
    park_deg: 0
    max_speed_deg_s: 60
    max_acceleration_deg_s2: 180
  wrist_roll:
    channel: 5
    reversed: false
    known_angles:
    - {angle_deg: 0, count: 2048}
    - {angle_deg: 90, count: 3072}
    lower_deg: -157.22
    upper_deg: 162.79
    park_deg: 0
    max_speed_deg_s: 60
    max_acceleration_deg_s2: 180
  gripper:
    channel: 6
    reversed: false
    known_angles:
    - {angle_deg: 0, count: 2048}
    - {angle_deg: 90, count: 3072}
    lower_deg: -10
    upper_deg: 100
    park_deg: 0
    max_speed_deg_s: 60
    max_acceleration_deg_s2: 180
