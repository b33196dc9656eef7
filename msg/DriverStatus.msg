# The servo driver's state. Published on `driver_status`, reliable and transient-local, on every change.
uint8 DISCONNECTED=0
uint8 DISABLED=1
uint8 ENABLED=2
uint8 FAULT=3

uint8 state
string message        # the state in words, with the cause of a fault
bool moving
bool measured         # joint_states holds measured angles, not commanded ones
string calibration    # fingerprint of the servo calibration in force
string[] joint_names
float64[] lower       # soft limits and park pose, in radians, in the order of joint_names
float64[] upper
float64[] park
