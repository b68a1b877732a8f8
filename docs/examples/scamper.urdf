<?xml version="1.0"?>
<robot name="scamper">
  <!-- A massless, invisible base and three joints without motors keep the robot in the x-z plane. -->
  <link name="world"><inertial><mass value="0"/><inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <link name="along"><inertial><mass value="0"/><inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <link name="up"><inertial><mass value="0"/><inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <joint name="x" type="prismatic">
    <parent link="world"/><child link="along"/><origin xyz="0 0 0"/><axis xyz="1 0 0"/><limit lower="-1000" upper="1000" effort="0" velocity="100"/>
  </joint>
  <joint name="z" type="prismatic">
    <parent link="along"/><child link="up"/><origin xyz="0 0 0"/><axis xyz="0 0 1"/><limit lower="-1000" upper="1000" effort="0" velocity="100"/>
  </joint>
  <joint name="pitch" type="continuous">
    <parent link="up"/><child link="body"/><origin xyz="0 0 0"/><axis xyz="0 1 0"/>
  </joint>

  <link name="body">
    <inertial><origin xyz="0 0 0"/><mass value="4"/><inertia ixx="0.17" iyy="0.17" izz="0.17" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><box size="0.7 0.14 0.12"/></geometry><material name="body"><color rgba="0.85 0.45 0.15 1"/></material></visual>
    <collision><origin xyz="0 0 0"/><geometry><box size="0.7 0.14 0.12"/></geometry></collision>
    <contact><lateral_friction value="1.0"/></contact>
  </link>
  <link name="head">
    <inertial><origin xyz="0 0 0"/><mass value="0.3"/><inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.09"/></geometry><material name="head"><color rgba="0.3 0.3 0.35 1"/></material></visual>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.09"/></geometry></collision>
    <contact><lateral_friction value="1.0"/></contact>
  </link>
  <joint name="neck" type="fixed">
    <parent link="body"/><child link="head"/><origin xyz="0.4 0 0.12"/>
  </joint>

  <link name="hind_thigh">
    <inertial><origin xyz="0 0 -0.1"/><mass value="0.6"/><inertia ixx="0.004" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.1"/><geometry><box size="0.06 0.06 0.26"/></geometry><material name="hind_thigh"><color rgba="0.2 0.45 0.75 1"/></material></visual>
    <collision><origin xyz="0 0 -0.1"/><geometry><box size="0.06 0.06 0.26"/></geometry></collision>
    <contact><lateral_friction value="1.0"/></contact>
  </link>
  <joint name="hind_hip" type="revolute">
    <parent link="body"/><child link="hind_thigh"/><origin xyz="-0.29 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-0.9" upper="0.9" effort="12" velocity="30"/><dynamics damping="0.3"/>
  </joint>
  <link name="hind_shin">
    <inertial><origin xyz="0 0 -0.1"/><mass value="0.4"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.1"/><geometry><box size="0.05 0.05 0.25"/></geometry><material name="hind_shin"><color rgba="0.9 0.8 0.3 1"/></material></visual>
    <collision><origin xyz="0 0 -0.1"/><geometry><box size="0.05 0.05 0.25"/></geometry></collision>
    <contact><lateral_friction value="1.0"/></contact>
  </link>
  <joint name="hind_knee" type="revolute">
    <parent link="hind_thigh"/><child link="hind_shin"/><origin xyz="0 0 -0.2"/><axis xyz="0 1 0"/>
    <limit lower="-1.4" upper="0.1" effort="8" velocity="30"/><dynamics damping="0.3"/>
  </joint>

  <link name="fore_thigh">
    <inertial><origin xyz="0 0 -0.1"/><mass value="0.6"/><inertia ixx="0.004" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.1"/><geometry><box size="0.06 0.06 0.26"/></geometry><material name="fore_thigh"><color rgba="0.2 0.45 0.75 1"/></material></visual>
    <collision><origin xyz="0 0 -0.1"/><geometry><box size="0.06 0.06 0.26"/></geometry></collision>
    <contact><lateral_friction value="1.0"/></contact>
  </link>
  <joint name="fore_hip" type="revolute">
    <parent link="body"/><child link="fore_thigh"/><origin xyz="0.29 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-0.9" upper="0.9" effort="12" velocity="30"/><dynamics damping="0.3"/>
  </joint>
  <link name="fore_shin">
    <inertial><origin xyz="0 0 -0.1"/><mass value="0.4"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.1"/><geometry><box size="0.05 0.05 0.25"/></geometry><material name="fore_shin"><color rgba="0.9 0.8 0.3 1"/></material></visual>
    <collision><origin xyz="0 0 -0.1"/><geometry><box size="0.05 0.05 0.25"/></geometry></collision>
    <contact><lateral_friction value="1.0"/></contact>
  </link>
  <joint name="fore_knee" type="revolute">
    <parent link="fore_thigh"/><child link="fore_shin"/><origin xyz="0 0 -0.2"/><axis xyz="0 1 0"/>
    <limit lower="-0.1" upper="1.4" effort="8" velocity="30"/><dynamics damping="0.3"/>
  </joint>
</robot>
