// Eight servos on pins, timed by Timer1. Each has its own 2.5 ms slot in a 20 ms frame.
#include "outputs.h"
#if !USE_PCA9685

#include <Arduino.h>
#include <util/atomic.h>

namespace outputs {
namespace {

const uint8_t FIRST_PIN = 2;
const uint16_t TICKS_PER_US = F_CPU / 8 / 1000000;
const uint16_t SLOT = 2500 * TICKS_PER_US;
const uint16_t GAP = 60 * TICKS_PER_US;
// The interrupt comes this early and waits for the exact tick, so other interrupts cannot shift an edge.
const uint16_t LEAD = 20 * TICKS_PER_US;

volatile uint16_t ticks[CHANNELS];
volatile uint8_t *ports[CHANNELS];
uint8_t masks[CHANNELS];

inline void nextEdge() {
  static uint8_t channel;
  static bool high;
  static uint16_t width;

  if (!high) width = ticks[channel];
  volatile uint8_t *port = ports[channel];
  const uint8_t levels = (*port & ~masks[channel]) | (!high && width ? masks[channel] : 0);
  const uint16_t edge = OCR1A + LEAD;
  while (static_cast<int16_t>(TCNT1 - edge) < 0) {
  }
  *port = levels;

  high = !high && width;
  if (high) {
    OCR1A += width;
  } else {
    OCR1A += width + GAP < SLOT ? SLOT - width : GAP;
    channel = (channel + 1) % CHANNELS;
  }
}

}  // namespace

void begin(uint16_t widths[CHANNELS]) {
  for (uint8_t channel = 0; channel < CHANNELS; channel++) {
    const uint8_t pin = FIRST_PIN + channel;
    widths[channel] = 0;
    ports[channel] = portOutputRegister(digitalPinToPort(pin));
    masks[channel] = digitalPinToBitMask(pin);
    digitalWrite(pin, LOW);
    pinMode(pin, OUTPUT);
  }
  TCCR1A = 0;
  TCCR1B = _BV(CS11);  // free-running, at an eighth of the clock
  OCR1A = TCNT1 + SLOT;
  TIFR1 = _BV(OCF1A);
  TIMSK1 = _BV(OCIE1A);
}

bool healthy() { return true; }

bool set(uint8_t channel, uint16_t width) {
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) { ticks[channel] = width * TICKS_PER_US; }
  return true;
}

}  // namespace outputs

ISR(TIMER1_COMPA_vect) { outputs::nextEdge(); }

#endif
