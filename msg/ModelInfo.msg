# The model in service. Published on `model_info`, reliable and transient-local, on every change.
string source             # the file that it was loaded from
string frame              # the frame that it answers in, with the node's frame_prefix
string[] joint_names
float64[] lower           # rad, like upper and backlash, in the order of joint_names
float64[] upper
float64[] backlash        # how far each shaft trails its command; zeros unless learned
float64 held_out_error    # median, in m; NaN unless learned
string calibration        # fingerprint of the servo calibration that it was learned under
string sensor_frame       # the frame of the sensor that it was learned with, if any
float64[] sensor_pose     # that frame in `frame`, as a 4x4 matrix by rows; empty if none
