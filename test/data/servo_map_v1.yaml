version: 1
controller: arduino
baud: 115200
joints:
  elbow:
    channel: 3
    reversed: true
    known_angles:
    - {angle_deg: 0, pulse_us: 2200}
    - {angle_deg: 45, pulse_us: 1750}
    - {angle_deg: 90, pulse_us: 1210}
    lower_deg: -10
    upper_deg: 100
    park_deg: 0
    max_speed_deg_s: 30
    max_acceleration_deg_s2: 90
