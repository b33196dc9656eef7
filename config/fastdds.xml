<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com">
  <!-- Receive over UDP alone. A node restarted after a SIGKILL takes over the dead one's shared-memory port,
       and may then hear nothing, because its peers go on writing to the old one. -->
  <participant profile_name="ik_som_ros" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList>
        <locator>
          <udpv4/>
        </locator>
      </defaultUnicastLocatorList>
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
