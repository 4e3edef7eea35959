/* The least that a Cortex-M needs before main. Your chip's maker ships a fuller one. */
#include <stdint.h>
#include <stdlib.h>

extern uint32_t stack_top[], ram_image[], ram_start[], ram_image_end[], ram_end[];
extern volatile uint32_t coprocessor_access;
void initialise_monitor_handles(void); /* Has printf go to the debugger, here QEMU. */
int main(void);

void reset(void) {
  coprocessor_access |= 0xFU << 20;
  __asm volatile("dsb\n\tisb" : : : "memory");
  const uint32_t* from = ram_image;
  for (uint32_t* to = ram_start; to < ram_end; ++to) *to = to < ram_image_end ? *from++ : 0;
  initialise_monitor_handles();
  exit(main());
}

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t* stack;
  void (*reset)(void), (*interrupt)(void), (*fault)(void);
} vector_table = {stack_top, reset, abort, abort};
