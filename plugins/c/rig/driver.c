/* Runs a compiled model on the calls that come in, and writes records of what happens.
 *
 * In: the number of calls as a 32-bit word, then the bytes of each call's inputs. Out: records, each followed by `size`
 * bytes. Compile it with `-include` of the model's header, with RIG_INIT, RIG_INVOKE and RIG_ARENA_BYTES standing for
 * the model's own, and with RIG_INPUTS and RIG_OUTPUTS as `PORT(accessor, bytes)` for each. */
#include <string.h>

#include "rig.h"

enum { OUTPUT_OF_THE_MODEL = -1, END_OF_A_CALL = -2 };
enum { INIT_FAILED = 71, INVOKE_FAILED, WROTE_PAST_THE_ARENA };

typedef struct {
  int32_t layer; /* or one of the two above */
  uint32_t output;
  uint32_t offset; /* at the end of a call, the stack's peak */
  uint32_t size;
  uint32_t instructions; /* since the last record */
} rig_record;

/* AddressSanitizer has a better guard of its own. */
#ifdef __SANITIZE_ADDRESS__
#define GUARD_BYTES 0
#else
#define GUARD_BYTES 64
#endif
#define DIRT 0xA5

int RIG_INIT(void* arena);
int RIG_INVOKE(void* arena);

static uint8_t rig_arena[RIG_ARENA_BYTES + GUARD_BYTES] __attribute__((aligned(16)));

static void rig_emit(rig_record record, const void* data) {
  rig_write(&record, sizeof record);
  rig_write(data, record.size);
}

void rig_trace(uint32_t layer, uint32_t output, uint32_t offset, const void* data, uint32_t size) {
  const uint32_t instructions = rig_count();
  rig_emit((rig_record){(int32_t)layer, output, offset, size, instructions}, data);
  rig_start_count();
}

int main(void) {
  uint32_t calls = 0;
  rig_read(&calls, sizeof calls);
  memset(rig_arena, DIRT, sizeof rig_arena);
  if (RIG_INIT(rig_arena) != 0) return INIT_FAILED;
  for (; calls > 0; --calls) {
#define PORT(accessor, bytes) rig_read(accessor(rig_arena), bytes);
    RIG_INPUTS
#undef PORT
    rig_paint_stack();
    rig_start_count();
    if (RIG_INVOKE(rig_arena) != 0) return INVOKE_FAILED;
    const uint32_t instructions = rig_count(), stack = rig_stack_peak();

    uint32_t outputs = 0;
#define PORT(accessor, bytes) rig_emit((rig_record){OUTPUT_OF_THE_MODEL, outputs++, 0, bytes, 0}, accessor(rig_arena));
    RIG_OUTPUTS
    rig_emit((rig_record){END_OF_A_CALL, outputs, stack, 0, instructions}, rig_arena);
  }
  for (uint32_t i = RIG_ARENA_BYTES; i < sizeof rig_arena; ++i) {
    if (rig_arena[i] != DIRT) return WROTE_PAST_THE_ARENA;
  }
  return 0;
}
