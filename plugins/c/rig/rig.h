/* What driver.c needs of the machine that it runs on: host.c, or board.c under QEMU. */
#ifndef TFLPIPE_RIG_H_
#define TFLPIPE_RIG_H_

#include <stdint.h>

/* Standard input and output. */
void rig_read(void* to, uint32_t bytes);
void rig_write(const void* from, uint32_t bytes);

/* The instructions since the count was started; 0 on the host. It wraps after some 1,300 million. */
void rig_start_count(void);
uint32_t rig_count(void);

/* The most bytes of stack in use since it was painted; 0 on the host. */
void rig_paint_stack(void);
uint32_t rig_stack_peak(void);

/* The model's TFLPIPE_TRACE. */
void rig_trace(uint32_t layer, uint32_t output, uint32_t offset, const void* data, uint32_t size);

#endif
