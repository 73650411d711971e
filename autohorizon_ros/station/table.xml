<!-- The table, its camera, the box and the ball. simulation.py attaches one yam.xml to each frame. -->
<mujoco model="dual YAM station">
  <option integrator="implicitfast" cone="elliptic" impratio="10"/>
  <visual>
    <!-- Few facets and no multisampling keep software rendering fast. -->
    <quality offsamples="0" numslices="12" numstacks="8" numquads="1"/>
    <map znear=".005"/>
    <headlight ambient=".4 .4 .4"/>
    <global azimuth="160" elevation="-30"/>
  </visual>
  <statistic center=".25 0 .1" extent="1"/>
  <worldbody>
    <geom type="plane" size="2 2 .5" rgba=".55 .6 .55 1"/>
    <camera name="top" fovy="42" pos="-0.166495 0 0.954321" quat="0.683012 0.183012 -0.183012 -0.683014"/>
    <frame name="left" pos="0 0.305 0"/>
    <frame name="right" pos="0 -0.305 0"/>
    <body name="box" pos=".36 0 0">
      <geom type="box" size=".098 .004 .025" pos="0 .094 .025" rgba=".7 .5 .3 1"/>
      <geom type="box" size=".098 .004 .025" pos="0 -.094 .025" rgba=".7 .5 .3 1"/>
      <geom type="box" size=".004 .098 .025" pos=".094 0 .025" rgba=".7 .5 .3 1"/>
      <geom type="box" size=".004 .098 .025" pos="-.094 0 .025" rgba=".7 .5 .3 1"/>
    </body>
    <body name="ball" pos=".35 -.25 .025">
      <freejoint name="ball"/>
      <geom name="ball" type="sphere" size=".025" mass=".03" rgba=".9 .1 .1 1" condim="6" friction="1 .01 .005"/>
    </body>
  </worldbody>
</mujoco>
