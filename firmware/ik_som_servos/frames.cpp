#include "frames.h"

#include <Arduino.h>
#include <util/crc16.h>

namespace frames {
namespace {

const uint8_t LONGEST_BODY = 160, TRAILER = 5, MOST_DIGITS = 4;
const uint16_t LARGEST = 9999;

char line[LONGEST_BODY + TRAILER];  // what has come since the last '$'
uint8_t length;
bool begun;
uint16_t damagedLines;

// Writes '*' and the body's CRC-16/CCITT-FALSE.
void makeTrailer(const char *body, uint8_t size, char *trailer) {
  uint16_t crc = 0xFFFF;
  for (uint8_t i = 0; i < size; i++) crc = _crc_xmodem_update(crc, body[i]);
  trailer[0] = '*';
  for (uint8_t i = TRAILER - 1; i > 0; i--, crc >>= 4) trailer[i] = "0123456789ABCDEF"[crc & 15];
}

bool parse(Frame &frame) {
  if (length <= TRAILER) return false;
  const uint8_t end = length - TRAILER;
  char trailer[TRAILER];
  makeTrailer(line, end, trailer);
  if (memcmp(trailer, line + end, TRAILER) != 0 || line[0] < 'A' || line[0] > 'Z') return false;

  frame.kind = line[0];
  frame.count = 0;
  for (uint8_t at = 1; at < end;) {
    if (line[at++] != ' ' || frame.count == MOST_NUMBERS) return false;
    uint16_t number = 0;
    uint8_t digits = 0;
    for (; digits < MOST_DIGITS && line[at] >= '0' && line[at] <= '9'; digits++) {
      number = 10 * number + (line[at++] - '0');
    }
    if (digits == 0) return false;
    frame.add(number);
  }
  return frame.count > 0;
}

}  // namespace

bool receive(char byte, Frame &frame) {
  if (byte == '$') {
    begun = true;
    length = 0;
  } else if (byte == '\n') {
    const bool sound = begun && parse(frame);
    begun = false;
    if (!sound && damagedLines < LARGEST) damagedLines++;
    return sound;
  } else if (length < sizeof line) {
    line[length++] = byte;
  } else {
    begun = false;
  }
  return false;
}

uint16_t damaged() { return damagedLines; }

void send(const Frame &frame) {
  char body[LONGEST_BODY + TRAILER] = {frame.kind};
  uint8_t size = 1;
  for (uint8_t i = 0; i < frame.count; i++) {
    body[size++] = ' ';
    size += strlen(utoa(frame.numbers[i], body + size, 10));
  }
  makeTrailer(body, size, body + size);
  Serial.write('$');
  Serial.write(body, size + TRAILER);
  Serial.write('\n');
}

}  // namespace frames
