<?xml version="1.0"?>
<!-- Terrier: a 2 kg quadruped with two hobby servos in each leg. x is forward and z is up.
     Like most URDFs it has no floor, no actuators and no pose to stand in. -->
<robot name="terrier">
  <material name="coat"><color rgba="0.85 0.55 0.25 1"/></material>
  <material name="socks"><color rgba="0.25 0.27 0.32 1"/></material>

  <link name="body">
    <inertial>
      <mass value="1.4"/>
      <inertia ixx="0.0016" iyy="0.0072" izz="0.0080" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><geometry><box size="0.24 0.10 0.06"/></geometry></collision>
    <visual><geometry><box size="0.24 0.10 0.06"/></geometry><material name="coat"/></visual>
    <visual>
      <origin xyz="0.145 0 0.04"/>
      <geometry><box size="0.08 0.06 0.05"/></geometry>
      <material name="socks"/>
    </visual>
  </link>

  <joint name="front_left_hip" type="revolute">
    <parent link="body"/><child link="front_left_thigh"/>
    <origin xyz="0.1 0.062 -0.01"/><axis xyz="0 1 0"/>
    <limit lower="-0.8" upper="2.0" effort="2.5" velocity="12"/>
  </joint>
  <link name="front_left_thigh">
    <inertial>
      <origin xyz="0 0 -0.04"/><mass value="0.11"/>
      <inertia ixx="8e-5" iyy="8e-5" izz="1e-5" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.04"/>
      <geometry><box size="0.028 0.02 0.11"/></geometry><material name="coat"/>
    </visual>
  </link>
  <joint name="front_left_knee" type="revolute">
    <parent link="front_left_thigh"/><child link="front_left_shin"/>
    <origin xyz="0 0 -0.09"/><axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="-0.3" effort="2.5" velocity="12"/>
  </joint>
  <link name="front_left_shin">
    <inertial>
      <origin xyz="0 0 -0.045"/><mass value="0.04"/>
      <inertia ixx="3e-5" iyy="3e-5" izz="2e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 -0.09"/><geometry><sphere radius="0.012"/></geometry></collision>
    <collision><geometry><sphere radius="0.012"/></geometry></collision>
    <visual>
      <origin xyz="0 0 -0.045"/>
      <geometry><cylinder radius="0.007" length="0.09"/></geometry><material name="socks"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.09"/><geometry><sphere radius="0.012"/></geometry><material name="socks"/>
    </visual>
  </link>

  <joint name="front_right_hip" type="revolute">
    <parent link="body"/><child link="front_right_thigh"/>
    <origin xyz="0.1 -0.062 -0.01"/><axis xyz="0 1 0"/>
    <limit lower="-0.8" upper="2.0" effort="2.5" velocity="12"/>
  </joint>
  <link name="front_right_thigh">
    <inertial>
      <origin xyz="0 0 -0.04"/><mass value="0.11"/>
      <inertia ixx="8e-5" iyy="8e-5" izz="1e-5" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.04"/>
      <geometry><box size="0.028 0.02 0.11"/></geometry><material name="coat"/>
    </visual>
  </link>
  <joint name="front_right_knee" type="revolute">
    <parent link="front_right_thigh"/><child link="front_right_shin"/>
    <origin xyz="0 0 -0.09"/><axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="-0.3" effort="2.5" velocity="12"/>
  </joint>
  <link name="front_right_shin">
    <inertial>
      <origin xyz="0 0 -0.045"/><mass value="0.04"/>
      <inertia ixx="3e-5" iyy="3e-5" izz="2e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 -0.09"/><geometry><sphere radius="0.012"/></geometry></collision>
    <collision><geometry><sphere radius="0.012"/></geometry></collision>
    <visual>
      <origin xyz="0 0 -0.045"/>
      <geometry><cylinder radius="0.007" length="0.09"/></geometry><material name="socks"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.09"/><geometry><sphere radius="0.012"/></geometry><material name="socks"/>
    </visual>
  </link>

  <joint name="rear_left_hip" type="revolute">
    <parent link="body"/><child link="rear_left_thigh"/>
    <origin xyz="-0.1 0.062 -0.01"/><axis xyz="0 1 0"/>
    <limit lower="-0.8" upper="2.0" effort="2.5" velocity="12"/>
  </joint>
  <link name="rear_left_thigh">
    <inertial>
      <origin xyz="0 0 -0.04"/><mass value="0.11"/>
      <inertia ixx="8e-5" iyy="8e-5" izz="1e-5" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.04"/>
      <geometry><box size="0.028 0.02 0.11"/></geometry><material name="coat"/>
    </visual>
  </link>
  <joint name="rear_left_knee" type="revolute">
    <parent link="rear_left_thigh"/><child link="rear_left_shin"/>
    <origin xyz="0 0 -0.09"/><axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="-0.3" effort="2.5" velocity="12"/>
  </joint>
  <link name="rear_left_shin">
    <inertial>
      <origin xyz="0 0 -0.045"/><mass value="0.04"/>
      <inertia ixx="3e-5" iyy="3e-5" izz="2e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 -0.09"/><geometry><sphere radius="0.012"/></geometry></collision>
    <collision><geometry><sphere radius="0.012"/></geometry></collision>
    <visual>
      <origin xyz="0 0 -0.045"/>
      <geometry><cylinder radius="0.007" length="0.09"/></geometry><material name="socks"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.09"/><geometry><sphere radius="0.012"/></geometry><material name="socks"/>
    </visual>
  </link>

  <joint name="rear_right_hip" type="revolute">
    <parent link="body"/><child link="rear_right_thigh"/>
    <origin xyz="-0.1 -0.062 -0.01"/><axis xyz="0 1 0"/>
    <limit lower="-0.8" upper="2.0" effort="2.5" velocity="12"/>
  </joint>
  <link name="rear_right_thigh">
    <inertial>
      <origin xyz="0 0 -0.04"/><mass value="0.11"/>
      <inertia ixx="8e-5" iyy="8e-5" izz="1e-5" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.04"/>
      <geometry><box size="0.028 0.02 0.11"/></geometry><material name="coat"/>
    </visual>
  </link>
  <joint name="rear_right_knee" type="revolute">
    <parent link="rear_right_thigh"/><child link="rear_right_shin"/>
    <origin xyz="0 0 -0.09"/><axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="-0.3" effort="2.5" velocity="12"/>
  </joint>
  <link name="rear_right_shin">
    <inertial>
      <origin xyz="0 0 -0.045"/><mass value="0.04"/>
      <inertia ixx="3e-5" iyy="3e-5" izz="2e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 -0.09"/><geometry><sphere radius="0.012"/></geometry></collision>
    <collision><geometry><sphere radius="0.012"/></geometry></collision>
    <visual>
      <origin xyz="0 0 -0.045"/>
      <geometry><cylinder radius="0.007" length="0.09"/></geometry><material name="socks"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.09"/><geometry><sphere radius="0.012"/></geometry><material name="socks"/>
    </visual>
  </link>
</robot>
