// Build options. Edit them here, or pass them to the compiler with -D.
#pragma once

// 0: eight servos on pins 2 to 9.  1: sixteen servos on a PCA9685 board, at 4.9 us resolution.
#ifndef USE_PCA9685
#define USE_PCA9685 0
#endif

#ifndef PCA9685_ADDRESS
#define PCA9685_ADDRESS 0x40
#endif

// Must equal `baud` in the servo map.
#ifndef BAUD
#define BAUD 115200
#endif
