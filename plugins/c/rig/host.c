#include <stdio.h>
#include <stdlib.h>

#include "rig.h"

void rig_read(void* to, uint32_t bytes) {
  if (fread(to, 1, bytes, stdin) != bytes) abort();
}

void rig_write(const void* from, uint32_t bytes) {
  if (fwrite(from, 1, bytes, stdout) != bytes) abort();
}

void rig_start_count(void) {}
uint32_t rig_count(void) { return 0; }
void rig_paint_stack(void) {}
uint32_t rig_stack_peak(void) { return 0; }
