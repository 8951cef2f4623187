// The whole firmware of a Cortex-M4 that runs a model exported as eddy.c. It reports to the
// emulator by semihosting.
#include <eddy.h>
#include <stdint.h>

enum { WRITE_TEXT = 0x04, EXIT = 0x18, EXIT_PASSED = 0x20026, EXIT_FAILED = 0x20023 };
enum { PAINT = 0x5eed5eed };

extern uint32_t stack_bottom[], stack_top[], flash_end[]; // from memory.ld

static unsigned char memory[EDDY_LEAST_STREAM_SIZE];

static void ask_host(uint32_t request, uintptr_t argument) {
    register uint32_t r0 __asm__("r0") = request;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void report(const char *what, size_t bytes) {
    char digits[8] = "      \n";
    for (size_t i = 5; bytes; bytes /= 10)
        digits[i--] = (char)('0' + bytes % 10);
    ask_host(WRITE_TEXT, (uintptr_t)what);
    ask_host(WRITE_TEXT, (uintptr_t)digits);
}

// Kept apart, so that no float is touched before their unit is on.
__attribute__((noinline)) static bool run(void) {
    if (!eddy_self_test(memory, sizeof memory)) return false;
    eddy_stream *stream = eddy_start(memory, sizeof memory);
    float inputs[EDDY_INPUTS] = {0}, outputs[EDDY_OUTPUTS];
    return eddy_stream_step(stream, inputs, outputs) == 0;
}

void reset(void) {
    *(volatile uint32_t *)0xe000ed88 |= 0xf << 20; // CPACR: turn the floating-point unit on
    __asm__ volatile("dsb\nisb" ::: "memory");
    uint32_t *in_use;
    __asm__("mov %0, sp" : "=r"(in_use));
    for (volatile uint32_t *word = stack_bottom; word < in_use; word++)
        *word = PAINT;

    const bool passed = run();
    const volatile uint32_t *deepest = stack_bottom;
    while (*deepest == PAINT)
        deepest++;
    report("  bytes of flash ", (uintptr_t)flash_end);
    report("  bytes of stream", sizeof memory);
    report("  bytes of stack ", (uintptr_t)stack_top - (uintptr_t)deepest);
    ask_host(EXIT, passed && deepest > stack_bottom ? EXIT_PASSED : EXIT_FAILED);
}

// With no handlers, a fault locks the processor up, which ends the emulator.
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*start)(void), (*faults[5])(void);
} vectors = {.stack = stack_top, .start = reset};
