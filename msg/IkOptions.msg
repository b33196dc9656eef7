# How to solve. The defaults mean a plain reach, seeded from joint_states.
int32 ANY_CODE=-1

string goal "reach"           # reach, aim, along (needs a direction) or pose (needs an orientation)
float64 tolerance 0.00001     # m
float64 angle_tolerance 0.0001  # rad
int32 code -1                 # demand this configuration code
float64[] seed                # rad; empty takes the posture on joint_states
string[] seed_names           # the order of seed; empty means the model's order
bool cold                     # ignore joint_states
bool follow                   # stay on the seed's branch or fail
bool best_effort              # accept the nearest posture to a goal that cannot be met
bool raw                      # the lattice's one step, or the network's output, with no refinement
