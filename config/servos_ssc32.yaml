# The shipped arm on a Lynxmotion SSC-32U, at its factory baud rate.
# The pulses are nominal. Measure your own servos with `ik-som calibrate-servos` before driving them.
version: 1
controller: ssc32
baud: 9600
joints:
  shoulder_pitch:
    channel: 0
    reversed: false
    known_angles:
    - {angle_deg: -30, pulse_us: 611}
    - {angle_deg: 130, pulse_us: 2389}
    lower_deg: -30
    upper_deg: 130
    park_deg: 0
    max_speed_deg_s: 60
    max_acceleration_deg_s2: 180
  shoulder_roll:
    channel: 1
    reversed: true
    known_angles:
    - {angle_deg: -15, pulse_us: 2139}
    - {angle_deg: 100, pulse_us: 861}
    lower_deg: -15
    upper_deg: 100
    park_deg: 0
    max_speed_deg_s: 60
    max_acceleration_deg_s2: 180
  arm_twist:
    channel: 2
    reversed: false
    known_angles:
    - {angle_deg: -75, pulse_us: 667}
    - {angle_deg: 75, pulse_us: 2333}
    lower_deg: -75
    upper_deg: 75
    park_deg: 0
    max_speed_deg_s: 60
    max_acceleration_deg_s2: 180
  elbow:
    channel: 3
    reversed: true
    known_angles:
    - {angle_deg: 0, pulse_us: 2222}
    - {angle_deg: 130, pulse_us: 778}
    lower_deg: 0
    upper_deg: 130
    park_deg: 0
    max_speed_deg_s: 60
    max_acceleration_deg_s2: 180
  wrist:
    channel: 4
    reversed: false
    known_angles:
    - {angle_deg: -60, pulse_us: 833}
    - {angle_deg: 60, pulse_us: 2167}
    lower_deg: -60
    upper_deg: 60
    park_deg: 0
    max_speed_deg_s: 60
    max_acceleration_deg_s2: 180
