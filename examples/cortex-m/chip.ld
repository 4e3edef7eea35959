/* A small Cortex-M4, within the memory of QEMU's mps2-an386. */
MEMORY {
  flash (rx) : ORIGIN = 0, LENGTH = 512K
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}
ENTRY(reset)
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text* .rodata*) } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  .data : ALIGN(4) { ram_start = .; *(.data*) . = ALIGN(4); ram_image_end = .; } > ram AT > flash
  .bss : { *(.bss* COMMON) . = ALIGN(8); ram_end = .; end = .; } > ram
}
ram_image = LOADADDR(.data);
stack_top = ORIGIN(ram) + LENGTH(ram);
coprocessor_access = 0xE000ED88;
