// Where the pulses come out. options.h chooses outputs_pins.cpp or outputs_pca9685.cpp.
#pragma once
#include <stdint.h>

#include "options.h"

namespace outputs {

const uint8_t CHANNELS = USE_PCA9685 ? 16 : 8;

// Starts no pulse and stops none. Fills in the widths that are already being sent, with 0 for none.
void begin(uint16_t widths[CHANNELS]);

// False if the outputs have lost power or their connection since begin().
bool healthy();

// Sets a width in microseconds; 0 stops the pulses. A pulse under way is never cut short.
bool set(uint8_t channel, uint16_t width);

}  // namespace outputs
