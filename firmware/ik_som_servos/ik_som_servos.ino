// Drives hobby servos for ik_som_ros, on an Uno, Nano or Mega. docs/driver.md defines the protocol.
// It sends no pulse until it is enabled, and keeps the last ones when the host goes silent.
#include <avr/sleep.h>

#include "frames.h"
#include "outputs.h"

using frames::Frame;
using outputs::CHANNELS;

const uint16_t PROTOCOL_VERSION = 1;
const uint16_t SHORTEST_US = 400, LONGEST_US = 2600;
const uint16_t WATCHDOG_MS = 1000;

enum Refusal : uint8_t { NONE, MALFORMED, NOT_ENABLED, OUTSIDE_LIMITS, NO_OUTPUT };

uint16_t widths[CHANNELS];
uint16_t lowest[CHANNELS], highest[CHANNELS];  // A channel without limits has 0 for both.
bool enabled;
uint32_t lastDriven;

void identify(char kind, uint16_t sequence) {
  frames::send({kind, 3, {sequence, PROTOCOL_VERSION, CHANNELS}});
}

void enable() {
  enabled = true;
  lastDriven = millis();
}

Refusal setWidth(uint8_t channel, uint16_t width) {
  if (width != widths[channel] && !outputs::set(channel, width)) return NO_OUTPUT;
  widths[channel] = width;
  return NONE;
}

// Takes every pair of channel and width, or none of them.
Refusal setWidths(const uint16_t *pairs, uint8_t count) {
  if (!enabled) return NOT_ENABLED;
  for (uint8_t i = 0; i < count; i += 2) {
    const uint16_t channel = pairs[i], width = pairs[i + 1];
    if (channel >= CHANNELS || width == 0) return OUTSIDE_LIMITS;
    if (width < lowest[channel] || width > highest[channel]) return OUTSIDE_LIMITS;
  }
  for (uint8_t i = 0; i < count; i += 2) {
    if (setWidth(pairs[i], pairs[i + 1]) != NONE) return NO_OUTPUT;
  }
  enable();
  return NONE;
}

Refusal setLimits(uint16_t channel, uint16_t low, uint16_t high) {
  if (channel >= CHANNELS) return OUTSIDE_LIMITS;
  const uint16_t present = widths[channel] ? widths[channel] : low;
  if (low < SHORTEST_US || present < low || present > high || high > LONGEST_US) return OUTSIDE_LIMITS;
  lowest[channel] = low;
  highest[channel] = high;
  return NONE;
}

Refusal goLimp() {
  enabled = false;
  Refusal outcome = NONE;
  for (uint8_t channel = 0; channel < CHANNELS; channel++) {
    if (setWidth(channel, 0) != NONE) outcome = NO_OUTPUT;
  }
  return outcome;
}

Refusal obey(char kind, const uint16_t *numbers, uint8_t count) {
  if (!outputs::healthy()) {
    enabled = false;
    outputs::begin(widths);
    if (!outputs::healthy()) return NO_OUTPUT;
    identify('B', 0);
  }
  if (kind == 'S' && count % 2 == 0) return setWidths(numbers, count);
  if (kind == 'L' && count == 3) return setLimits(numbers[0], numbers[1], numbers[2]);
  if (count > 0) return MALFORMED;
  switch (kind) {
    case 'E': enable(); return NONE;
    case 'H': enabled = false; return NONE;
    case 'X': return goLimp();
    case 'Q': return NONE;
    default: return MALFORMED;
  }
}

void answer(const Frame &request) {
  const uint16_t sequence = request.numbers[0];
  if (request.kind == 'V' && request.count == 1) return identify('I', sequence);
  const Refusal refusal = obey(request.kind, request.numbers + 1, request.count - 1);
  if (refusal != NONE) return frames::send({'N', 2, {sequence, refusal}});
  Frame reply = {'A', 3, {sequence, enabled, frames::damaged()}};
  if (request.kind == 'Q') {
    for (uint16_t width : widths) reply.add(width);
  }
  frames::send(reply);
}

void setup() {
  outputs::begin(widths);
  Serial.begin(BAUD);
  Serial.print(F("ik_som_servos "));
  identify('B', 0);
}

void loop() {
  static Frame request;
  if (millis() - lastDriven >= WATCHDOG_MS) enabled = false;
  if (!Serial.available()) {
    sleep_mode();  // until the next byte or timer tick
  } else if (frames::receive(Serial.read(), request)) {
    answer(request);
  }
}
