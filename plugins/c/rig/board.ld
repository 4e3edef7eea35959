/* QEMU's MPS2 boards, or with --defsym=MPS3=1 its mps3-an547. */
MEMORY {
  VECTORS (rx) : ORIGIN = 0, LENGTH = 256
  FLASH (rx) : ORIGIN = DEFINED(MPS3) ? 0x28000000 : 256, LENGTH = DEFINED(MPS3) ? 8M : 4M - 256
  RAM (rw) : ORIGIN = DEFINED(MPS3) ? 0x21000000 : 0x20000000, LENGTH = 4M
}
ENTRY(reset)
SECTIONS {
  .vectors : { KEEP(*(.vectors)) } > VECTORS
  .text : { *(.text .text.* .rodata .rodata.*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  /* First, so that running out of it is a fault. */
  .stack (NOLOAD) : { stack_bottom = .; . += 16K; stack_top = .; } > RAM
  .data : ALIGN(4) { data_start = .; *(.data .data.*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
  data_image = LOADADDR(.data);
  .bss (NOLOAD) : { *(.bss .bss.* COMMON) . = ALIGN(4); bss_end = .; } > RAM
}
