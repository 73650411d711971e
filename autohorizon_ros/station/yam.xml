<!-- One YAM arm, made of primitives. Lengths, inertias, ranges and gains are those of I2RT's MIT-licensed model
     and driver. Friction, gripper gains and the field of view are estimates. -->
<mujoco model="yam">
  <compiler angle="radian"/>
  <option integrator="implicitfast" cone="elliptic" impratio="10"/>
  <default>
    <geom type="capsule" size=".028" rgba=".85 .85 .85 1"/>
    <default class="dm4340">
      <joint armature="0.032" frictionloss="0.3"/>
      <position kp="80" kv="5" forcerange="-28 28"/>
    </default>
    <default class="dm4310">
      <joint armature="0.0018" frictionloss="0.06"/>
      <position kp="10" kv="1.5" forcerange="-10 10"/>
    </default>
    <default class="finger">
      <joint type="slide" range="0 .047" armature=".1"/>
      <geom type="box" size=".044 .004 .01" mass=".07" rgba=".15 .15 .15 1" condim="4" friction="1 .01 .001"/>
    </default>
  </default>
  <worldbody>
    <body name="base">
      <geom type="cylinder" size=".04 .03" pos="0 0 .03" rgba=".2 .2 .2 1"/>
      <body name="link1" pos="0 0 0.068" gravcomp="1">
        <inertial pos="0.007278 0.001725 0.023364" quat="0.649917 -0.317089 -0.350046 0.595424" mass="0.101218" diaginertia="4.7e-05 0.000106 0.000135"/>
        <joint name="joint1" class="dm4340" axis="0 0 1" range="-2.61799 3.14159"/>
        <geom fromto="0 0 0 0.02 0 0.0455"/>
        <body name="link2" pos="0.02 0 0.0455" gravcomp="1">
          <inertial pos="-0.129165 0.000774 0.000134" quat="-0.000115 1.4e-05 -7.9e-05 1" mass="1.46908" diaginertia="0.0008 0.014599 0.014669"/>
          <joint name="joint2" class="dm4340" axis="0 1 0" range="0 3.66519"/>
          <geom fromto="0 0 0 -0.264 0 0"/>
          <body name="link3" pos="-0.264 0 0" gravcomp="1">
            <inertial pos="0.135082 -0.000849 0.055604" quat="0.125139 0.990998 -0.005182 0.047283" mass="0.982553" diaginertia="0.000876 0.00763 0.007652"/>
            <joint name="joint3" class="dm4340" axis="0 -1 0" range="0 3.14159"/>
            <geom fromto="0 0 0 0.245 0 0.06"/>
            <body name="link4" pos="0.245 0 0.06" gravcomp="1">
              <inertial pos="0.057552 0.001175 0.055097" quat="0.444231 -0.014747 0.886666 0.127534" mass="0.462165" diaginertia="0.000288 0.000766 0.000788"/>
              <joint name="joint4" class="dm4310" axis="0 -1 0" range="-1.69297 1.5708"/>
              <geom fromto="0 0 0 0.074 0 0.0405"/>
              <body name="link5" pos="0.074 0 0.0405" gravcomp="1">
                <inertial pos="0.000823 3.7e-05 -0.037583" quat="0.66137 -0.661389 0.247106 0.253165" mass="0.403307" diaginertia="0.00017 0.000196 0.00022"/>
                <joint name="joint5" class="dm4310" axis="0 0 -1" range="-1.5708 1.5708"/>
                <geom fromto="0 0 0 0.0356 0 -0.0405"/>
                <body name="hand" pos="0.0356 0 -0.0405" gravcomp="1">
                  <inertial pos="0.029311 -0.000248 3.8e-05" quat="0.744112 0.004328 0.008828 0.667983" mass="0.553219" diaginertia="0.000324 0.00037 0.00041"/>
                  <joint name="joint6" class="dm4310" axis="1 0 0" range="-2.0944 2.0944"/>
                  <geom type="box" size=".015 .05 .03" pos=".04 0 0" rgba=".2 .2 .2 1"/>
                  <site name="grasp" pos="0.132648 0 0" group="4"/>
                  <camera name="wrist" fovy="70" pos="0.077003 0 0.070437" quat="0.596372 0.379926 -0.379926 -0.596366"/>
                  <body name="finger_a" childclass="finger" gravcomp="1">
                    <joint name="gripper" axis="0 1 0"/>
                    <geom name="finger_a" pos=".1005 0.004 0"/>
                  </body>
                  <body name="finger_b" childclass="finger" gravcomp="1">
                    <joint name="gripper_mirror" axis="0 -1 0"/>
                    <geom name="finger_b" pos=".1005 -0.004 0"/>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <equality>
    <joint joint1="gripper" joint2="gripper_mirror"/>
  </equality>
  <actuator>
    <position class="dm4340" joint="joint1"/>
    <position class="dm4340" joint="joint2"/>
    <position class="dm4340" joint="joint3"/>
    <position class="dm4310" joint="joint4"/>
    <position class="dm4310" joint="joint5"/>
    <position class="dm4310" joint="joint6"/>
    <position joint="gripper" kp="1500" kv="40" forcerange="-40 40"/>
  </actuator>
</mujoco>
