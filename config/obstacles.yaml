# What the shipped arm must not touch. Metres, in the base frame.
version: 1
floor: 0.0
boxes:
  torso: {min: [-0.06, -0.1, 0.36], max: [0.06, 0.1, 0.8]}
  stand: {min: [-0.025, -0.025, 0.0], max: [0.025, 0.025, 0.36]}
link_radius: 0.027   # of the capsule around the link that follows each joint
radii:
  wrist: 0.02
