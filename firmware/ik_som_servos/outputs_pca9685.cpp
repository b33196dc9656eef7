// Sixteen servos on a PCA9685. It keeps pulsing while the Arduino restarts, so begin() adopts what it finds.
#include "outputs.h"
#if USE_PCA9685

#include <Arduino.h>
#include <Wire.h>

namespace outputs {
namespace {

const uint8_t MODE1 = 0x00, FIRST_CHANNEL = 0x06, PRESCALE = 0xFE;
const uint8_t SLEEP = 0x10, AUTO_INCREMENT = 0x20, RESTART = 0x80;
const uint16_t FULL_OFF = 0x1000;
const uint8_t DIVIDER = 122, OSCILLATOR_MHZ = 25;  // 4096 counts of 4.88 us make a 20 ms frame

bool write(uint8_t address, const uint8_t *values, uint8_t count) {
  Wire.beginTransmission(PCA9685_ADDRESS);
  Wire.write(address);
  Wire.write(values, count);
  return Wire.endTransmission() == 0;
}

bool write(uint8_t address, uint8_t value) { return write(address, &value, 1); }

// The register's value, or -1.
int read(uint8_t address) {
  const bool answered = write(address, nullptr, 0) && Wire.requestFrom(PCA9685_ADDRESS, 1) == 1;
  return answered ? Wire.read() : -1;
}

uint16_t widthOf(uint8_t channel) {
  const uint8_t off = FIRST_CHANNEL + 4 * channel + 2;
  const int low = read(off), high = read(off + 1);
  if (low < 0 || high < 0 || high >= FULL_OFF >> 8) return 0;
  return ((high * 256UL + low) * DIVIDER + OSCILLATOR_MHZ / 2) / OSCILLATOR_MHZ;
}

}  // namespace

void begin(uint16_t widths[CHANNELS]) {
  Wire.begin();
  Wire.setClock(400000);
  Wire.setWireTimeout(5000, true);
  const bool running = healthy() && read(PRESCALE) == DIVIDER - 1;
  if (!running) {
    write(MODE1, SLEEP | AUTO_INCREMENT);  // The prescaler can be set only in sleep.
    write(PRESCALE, DIVIDER - 1);
  }
  for (uint8_t channel = 0; channel < CHANNELS; channel++) {
    widths[channel] = running ? widthOf(channel) : 0;
    if (!running) set(channel, 0);
  }
  if (!running) write(MODE1, AUTO_INCREMENT);
}

bool healthy() {
  for (uint8_t attempt = 0; attempt < 3; attempt++) {  // Servo noise can spoil one transfer.
    if ((read(MODE1) & ~RESTART) == AUTO_INCREMENT) return true;
  }
  return false;
}

bool set(uint8_t channel, uint16_t width) {
  const uint16_t off = width ? (uint32_t{width} * OSCILLATOR_MHZ + DIVIDER / 2) / DIVIDER : FULL_OFF;
  const uint8_t values[] = {0, 0, lowByte(off), highByte(off)};
  return write(FIRST_CHANNEL + 4 * channel, values, sizeof values);
}

}  // namespace outputs

#endif
