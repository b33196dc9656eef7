<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com">
  <!-- By default a restarted node takes the data port of the one that was killed, and may then hear nothing,
       because its peers go on writing to the dead one's shared memory. Discovery keeps its usual ports. -->
  <participant profile_name="ik_som_ros" is_default_profile="true">
    <rtps>
      <port>
        <offsetd3>${IK_SOM_PORT_OFFSET}</offsetd3>
      </port>
    </rtps>
  </participant>

  <!-- A request can arrive before its client's reader is discovered. The answer waits this long for that,
       and is then dropped. The default, 0.1 s, is too short for a busy machine. The whole node waits, so
       this stays under the firmware's watchdog. -->
  <data_writer profile_name="service">
    <qos>
      <reliability>
        <kind>RELIABLE</kind>
        <max_blocking_time>
          <sec>0</sec>
          <nanosec>800000000</nanosec>
        </max_blocking_time>
      </reliability>
    </qos>
  </data_writer>
</profiles>
