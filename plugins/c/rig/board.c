/* Start-up and services on QEMU's MPS2 and MPS3 boards, run with `-icount shift=7` and semihosting. */
#include <string.h>

#include "rig.h"

/* With that shift an instruction takes 128 ns, and the FPGA's counter ticks at 20 or 25 MHz. */
#ifdef __ARM_ARCH_8M_MAIN__
#define COUNTER_ADDRESS 0x49302018U
#define INSTRUCTIONS_IN_64_TICKS 25
#else
#define COUNTER_ADDRESS 0x40028018U
#define INSTRUCTIONS_IN_64_TICKS 20
#endif
#define REGISTER(address) (*(volatile uint32_t*)(address)) /* NOLINT(performance-no-int-to-ptr) */
#define PAINT 0xC0DEFACEU
#define STATUS_OF_A_FAULT 70

enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT_EXTENDED = 32 };

extern uint32_t data_image[], data_start[], data_end[], bss_end[], stack_bottom[], stack_top[];
int main(void);

static uint32_t standard_input, standard_output, count_start;

static uint32_t ask_host(uint32_t request, uint32_t first, uint32_t second, uint32_t third) {
  const uint32_t arguments[] = {first, second, third};
  uint32_t answer;
  __asm volatile("mov r0, %1\n\tmov r1, %2\n\tbkpt 0xAB\n\tmov %0, r0"
                 : "=r"(answer)
                 : "r"(request), "r"(arguments)
                 : "r0", "r1", "memory");
  return answer;
}

static void stop(uint32_t status) {
  const uint32_t application_exit = 0x20026;
  for (;;) ask_host(SYS_EXIT_EXTENDED, application_exit, status, 0);
}

static void fault(void) { stop(STATUS_OF_A_FAULT); }

void rig_read(void* to, uint32_t bytes) {
  if (bytes > 0 && ask_host(SYS_READ, standard_input, (uint32_t)to, bytes) != 0) fault();
}

void rig_write(const void* from, uint32_t bytes) {
  if (bytes > 0 && ask_host(SYS_WRITE, standard_output, (uint32_t)from, bytes) != 0) fault();
}

void rig_start_count(void) { count_start = REGISTER(COUNTER_ADDRESS); }

uint32_t rig_count(void) {
  return (uint32_t)(((uint64_t)(REGISTER(COUNTER_ADDRESS) - count_start) * INSTRUCTIONS_IN_64_TICKS + 32) / 64);
}

void rig_paint_stack(void) {
  uint32_t* in_use;
  __asm volatile("mov %0, sp" : "=r"(in_use));
  /* The compiler may save registers only after that. */
  for (volatile uint32_t* word = stack_bottom; word < in_use - 4; ++word) *word = PAINT;
}

uint32_t rig_stack_peak(void) {
  const uint32_t* word = stack_bottom;
  while (*word == PAINT) ++word;
  return 4 * (uint32_t)(stack_top - word);
}

void reset(void) {
  REGISTER(0xE000ED88U) |= 0xFU << 20; /* CPACR: the FPU and Helium */
#ifdef __ARM_ARCH_8M_MAIN__
  REGISTER(0xE000ED14U) |= 1U << 19; /* CCR: low-overhead loops */
#endif
  __asm volatile("dsb\n\tisb" : : : "memory");
  memcpy(data_start, data_image, 4 * (size_t)(data_end - data_start));
  memset(data_end, 0, 4 * (size_t)(bss_end - data_end));
  standard_input = ask_host(SYS_OPEN, (uint32_t)"/dev/stdin", 1, sizeof "/dev/stdin" - 1);
  standard_output = ask_host(SYS_OPEN, (uint32_t)"/dev/stdout", 5, sizeof "/dev/stdout" - 1);
  stop((uint32_t)main());
}

static const struct {
  uint32_t* stack;
  void (*handlers[7])(void);
} vectors __attribute__((section(".vectors"), used)) = {stack_top, {reset, fault, fault, fault, fault, fault, fault}};
