<?xml version="1.0"?>
<!-- A printed humanoid right arm on a torso: five hobby servos and a pointing finger, 0.6 m from shoulder to tip.
     x is forward, y left, z up, and the floor is z = 0. With every joint at zero the arm hangs straight down. -->
<robot name="pointing_arm">
  <material name="torso"><color rgba="0.55 0.58 0.62 1"/></material>
  <material name="print"><color rgba="0.95 0.55 0.15 1"/></material>
  <material name="servo"><color rgba="0.15 0.15 0.18 1"/></material>

  <link name="base_link">
    <visual><origin xyz="0 0 0.01"/><geometry><cylinder radius="0.12" length="0.02"/></geometry><material name="torso"/></visual>
    <visual><origin xyz="0 0 0.19"/><geometry><cylinder radius="0.025" length="0.34"/></geometry><material name="torso"/></visual>
    <visual><origin xyz="0 0 0.58"/><geometry><box size="0.12 0.2 0.44"/></geometry><material name="torso"/></visual>
  </link>

  <joint name="shoulder_pitch" type="revolute">
    <parent link="base_link"/><child link="shoulder"/>
    <origin xyz="0 -0.14 0.75"/><axis xyz="0 -1 0"/>
    <limit lower="-0.5236" upper="2.2689" effort="3.5" velocity="2"/>
  </joint>
  <link name="shoulder">
    <visual><origin xyz="0 -0.005 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.03" length="0.07"/></geometry><material name="servo"/></visual>
  </link>

  <joint name="shoulder_roll" type="revolute">
    <parent link="shoulder"/><child link="upper_arm"/>
    <origin xyz="0 -0.05 0"/><axis xyz="-1 0 0"/>
    <limit lower="-0.2618" upper="1.7453" effort="3.5" velocity="2"/>
  </joint>
  <link name="upper_arm">
    <visual><geometry><sphere radius="0.035"/></geometry><material name="servo"/></visual>
    <visual><origin xyz="0 0 -0.05"/><geometry><cylinder radius="0.026" length="0.1"/></geometry><material name="print"/></visual>
  </link>

  <joint name="arm_twist" type="revolute">
    <parent link="upper_arm"/><child link="lower_upper_arm"/>
    <origin xyz="0 0 -0.1"/><axis xyz="0 0 1"/>
    <limit lower="-1.309" upper="1.309" effort="2" velocity="2"/>
  </joint>
  <link name="lower_upper_arm">
    <visual><origin xyz="0 0 -0.075"/><geometry><cylinder radius="0.023" length="0.15"/></geometry><material name="print"/></visual>
  </link>

  <joint name="elbow" type="revolute">
    <parent link="lower_upper_arm"/><child link="forearm"/>
    <origin xyz="0 0 -0.15"/><axis xyz="0 -1 0"/>
    <limit lower="0" upper="2.2689" effort="2" velocity="2"/>
  </joint>
  <link name="forearm">
    <visual><origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.027" length="0.055"/></geometry><material name="servo"/></visual>
    <visual><origin xyz="0 0 -0.11"/><geometry><cylinder radius="0.02" length="0.22"/></geometry><material name="print"/></visual>
  </link>

  <joint name="wrist" type="revolute">
    <parent link="forearm"/><child link="hand"/>
    <origin xyz="0 0 -0.22"/><axis xyz="1 0 0"/>
    <limit lower="-1.0472" upper="1.0472" effort="1" velocity="2"/>
  </joint>
  <link name="hand">
    <visual><geometry><sphere radius="0.022"/></geometry><material name="servo"/></visual>
    <visual><origin xyz="0 0 -0.04"/><geometry><box size="0.045 0.022 0.06"/></geometry><material name="print"/></visual>
    <visual><origin xyz="0 0 -0.1"/><geometry><cylinder radius="0.007" length="0.06"/></geometry><material name="print"/></visual>
  </link>

  <joint name="finger" type="fixed">
    <parent link="hand"/><child link="fingertip"/>
    <origin xyz="0 0 -0.13" rpy="0 1.5707963267949 0"/>
  </joint>
  <link name="fingertip"/>
</robot>
