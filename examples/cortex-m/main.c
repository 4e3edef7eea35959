/* Draws two pictures, and asks the model which way their stripes go. */
#include <stdio.h>

#include "stripes.h"

static uint8_t arena[STRIPES_ARENA_SIZE] __attribute__((aligned(STRIPES_ARENA_ALIGNMENT)));

static void draw(int is_upright) {
  const int shape[] = STRIPES_INPUT_0_SHAPE;
  stripes_input_0_t* pixel = stripes_input_0(arena);
  for (int y = 0; y < shape[1]; ++y) {
    for (int x = 0; x < shape[2]; ++x) {
      const float brightness = (is_upright ? x : y) % 4 < 2 ? 1.0F : 0.0F;
      *pixel++ = (stripes_input_0_t)(brightness / STRIPES_INPUT_0_SCALE + STRIPES_INPUT_0_ZERO_POINT);
    }
  }
}

static int percent(stripes_output_0_t score) {
  return (int)(100 * STRIPES_OUTPUT_0_SCALE * (float)(score - STRIPES_OUTPUT_0_ZERO_POINT) + 0.5F);
}

int main(void) {
  if (stripes_init(arena) != 0) return 1;
  for (int is_upright = 0; is_upright < 2; ++is_upright) {
    draw(is_upright);
    if (stripes_invoke(arena) != 0) return 1;
    const stripes_output_0_t* scores = stripes_output_0(arena);
    printf("lying %d%%, standing %d%%\n", percent(scores[0]), percent(scores[1]));
  }
  return 0;
}
