// Frames of the wire protocol: '$', a letter, numbers after single spaces, '*', a CRC in hex, and a newline.
#pragma once
#include <stdint.h>

namespace frames {

const uint8_t MOST_NUMBERS = 33;

struct Frame {
  char kind;
  uint8_t count;                   // of numbers, the first of which is the sequence number
  uint16_t numbers[MOST_NUMBERS];
  void add(uint16_t number) { numbers[count++] = number; }
};

// Takes one byte. True if it ends a sound frame, which is then in `frame`.
bool receive(char byte, Frame &frame);

// How many lines held no sound frame.
uint16_t damaged();

void send(const Frame &frame);

}  // namespace frames
