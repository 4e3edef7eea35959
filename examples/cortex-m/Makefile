# `make` builds firmware.elf for a Cortex-M4, and `make run` starts it under QEMU.

CORE = -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard
LINK = -T chip.ld -nostartfiles --specs=nano.specs --specs=rdimon.specs -Wl,--gc-sections

firmware.elf: main.c startup.c out/stripes.c chip.ld
	arm-none-eabi-gcc $(CORE) -O2 -std=c99 -Wall -Wextra -Iout $(filter %.c,$^) $(LINK) -lm -o $@
	arm-none-eabi-size $@

# A .tflite file goes here just as well.
out/stripes.c: stripes.tfltext
	tflpipe run c $< -o out --set cpu=cortex-m4 --set ram=4KiB

.PHONY: run
run: firmware.elf
	qemu-system-arm -machine mps2-an386 -display none -monitor none -serial none -nic none -semihosting -kernel $<
