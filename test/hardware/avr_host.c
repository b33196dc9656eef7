// Runs firmware on libsimavr, in step with its caller: a UART, eight watched pins and a PCA9685's registers.
#include <simavr/avr_extint.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_twi.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <stdlib.h>
#include <string.h>

enum { PINS = 8, ROOM = 1 << 16, MHZ = 16, PCA_ADDRESS = 0x40 };

typedef struct Host Host;
typedef struct { Host *host; int channel; avr_cycle_count_t rose; } Pin;
typedef struct { double channel, start_us, width_us; } Pulse;

struct Host {
  avr_t *avr;
  int uart_full, in_next, in_count, out_count, pulse_count;
  uint8_t in[ROOM], out[ROOM];
  Pin pins[PINS];
  Pulse pulses[ROOM];
  int pca_present, pca_selected, pca_pointer;
  uint8_t pca[256];
};

static void feed(Host *h) {
  avr_irq_t *input = avr_io_getirq(h->avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT);
  while (!h->uart_full && h->in_next < h->in_count) avr_raise_irq(input, h->in[h->in_next++]);
}

static void on_xon(avr_irq_t *irq, uint32_t value, void *host) { ((Host *)host)->uart_full = 0; feed(host); }
static void on_xoff(avr_irq_t *irq, uint32_t value, void *host) { ((Host *)host)->uart_full = value; }
static void no_sleep(avr_t *avr, avr_cycle_count_t cycles) {}
static void no_log(avr_t *avr, const int level, const char *format, va_list arguments) {}

static void on_byte(avr_irq_t *irq, uint32_t value, void *host) {
  Host *h = host;
  if (h->out_count < ROOM) h->out[h->out_count++] = value;
}

static void on_edge(avr_irq_t *irq, uint32_t value, void *watched) {
  Pin *pin = watched;
  Host *h = pin->host;
  if (value && !pin->rose) pin->rose = h->avr->cycle;
  if (value || !pin->rose) return;
  Pulse pulse = {pin->channel, (double)pin->rose / MHZ, (double)(h->avr->cycle - pin->rose) / MHZ};
  if (h->pulse_count < ROOM) h->pulses[h->pulse_count++] = pulse;
  pin->rose = 0;
}

// From the PCA9685's data sheet: bit 4 of MODE1 is sleep, bit 5 auto-increment, and 254 the prescaler.
static void on_i2c(avr_irq_t *irq, uint32_t value, void *host) {
  Host *h = host;
  avr_twi_msg_irq_t message = {.u.v = value};
  avr_twi_msg_t m = message.u.twi;
  avr_irq_t *reply = avr_io_getirq(h->avr, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_INPUT);
  if (m.msg & TWI_COND_STOP) h->pca_selected = 0;
  if (m.msg & TWI_COND_START) {
    h->pca_selected = h->pca_present && m.addr >> 1 == PCA_ADDRESS;
    if (!(m.addr & 1)) h->pca_pointer = -1;
  }
  if (!h->pca_selected) return;
  if (m.msg & (TWI_COND_START | TWI_COND_WRITE)) avr_raise_irq(reply, avr_twi_irq_msg(TWI_COND_ACK, m.addr, 1));
  if (m.msg & TWI_COND_READ) avr_raise_irq(reply, avr_twi_irq_msg(TWI_COND_READ, m.addr, h->pca[h->pca_pointer & 255]));
  if (!(m.msg & TWI_COND_WRITE)) return;
  if (h->pca_pointer < 0) {
    h->pca_pointer = m.data;
    return;
  }
  if (h->pca_pointer != 254 || h->pca[0] & 0x10) h->pca[h->pca_pointer] = m.data;
  if (h->pca[0] & 0x20) h->pca_pointer = (h->pca_pointer + 1) & 255;
}

void host_power_pca(Host *h, int present) {
  h->pca_present = present;
  memset(h->pca, 0, sizeof h->pca);
  h->pca[0] = 0x11;
  h->pca[254] = 30;
  for (int channel = 0; channel < 16; channel++) h->pca[9 + 4 * channel] = 0x10;
}

void host_reset(Host *h) {
  avr_reset(h->avr);
  h->in_next = h->in_count = h->uart_full = 0;
  for (int channel = 0; channel < PINS; channel++) h->pins[channel].rose = 0;
  // Else simavr polls a low interrupt pin on every cycle, and never skips a sleep.
  for (int line = 0; line < 8; line++) avr_extint_set_strict_lvl_trig(h->avr, line, 0);
  uint32_t flags = 0;
  avr_ioctl(h->avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
}

static void watch(Host *h, uint32_t device, int index, avr_irq_notify_t callback, void *argument) {
  avr_irq_register_notify(avr_io_getirq(h->avr, device, index), callback, argument);
}

// `pins` names a port and a bit for each channel, as in "D2D3...".
Host *host_new(const char *elf, const char *mcu, const char *pins) {
  elf_firmware_t firmware = {0};
  avr_global_logger_set(no_log);
  if (elf_read_firmware(elf, &firmware)) return NULL;
  Host *h = calloc(1, sizeof *h);
  h->avr = avr_make_mcu_by_name(mcu);
  avr_init(h->avr);
  firmware.frequency = MHZ * 1000000;
  avr_load_firmware(h->avr, &firmware);
  h->avr->sleep = no_sleep;
  watch(h, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT, on_byte, h);
  watch(h, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUT_XON, on_xon, h);
  watch(h, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUT_XOFF, on_xoff, h);
  watch(h, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_OUTPUT, on_i2c, h);
  for (int channel = 0; channel < PINS; channel++) {
    h->pins[channel] = (Pin){h, channel, 0};
    watch(h, AVR_IOCTL_IOPORT_GETIRQ(pins[2 * channel]), pins[2 * channel + 1] - '0', on_edge, &h->pins[channel]);
  }
  host_power_pca(h, 1);
  host_reset(h);
  return h;
}

// Offers the bytes and runs for a while. Returns how many bytes still wait, or -1 if the firmware crashed.
int host_run(Host *h, const uint8_t *bytes, int count, int microseconds) {
  if (h->in_next == h->in_count) h->in_next = h->in_count = 0;
  if (count > ROOM - h->in_count) return -1;
  memcpy(h->in + h->in_count, bytes, count);
  h->in_count += count;
  feed(h);
  for (avr_cycle_count_t end = h->avr->cycle + (avr_cycle_count_t)microseconds * MHZ; h->avr->cycle < end;) {
    if (avr_run(h->avr) >= cpu_Done) return -1;
  }
  return h->in_count - h->in_next;
}

int host_take_bytes(Host *h, uint8_t *into) {
  int count = h->out_count;
  memcpy(into, h->out, count);
  h->out_count = 0;
  return count;
}

int host_take_pulses(Host *h, Pulse *into) {
  int count = h->pulse_count;
  memcpy(into, h->pulses, count * sizeof *into);
  h->pulse_count = 0;
  return count;
}

void host_read_pca(Host *h, uint8_t *into) { memcpy(into, h->pca, sizeof h->pca); }
double host_now(Host *h) { return (double)h->avr->cycle / MHZ; }
