/* A small corner of the MPS2 AN386 board. The stack has whatever RAM the variables leave, and lies
 * below them, so that it faults if it overflows. */
MEMORY {
    FLASH (rx) : ORIGIN = 0, LENGTH = 32K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 2K
}
ENTRY(reset)

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text* .rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    flash_end = .;
    .stack (NOLOAD) : {
        stack_bottom = .;
        . += (LENGTH(RAM) - SIZEOF(.bss)) & ~7;
        stack_top = .;
    } > RAM
    .bss (NOLOAD) : { *(.bss* COMMON) } > RAM
    .data : { *(.data*) } > RAM
    ASSERT(SIZEOF(.data) == 0, "an exported model has no variables")
}
