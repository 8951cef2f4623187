#include "base/isa.h"

#include <stdlib.h>
#include <string.h>

const char *isa_name(Isa isa) {
    static const char *const names[ISA_COUNT] = {
        "scalar",
#if defined(__x86_64__)
        "sse2",
        "avx2",
        "avx512",
#elif defined(__aarch64__)
        "neon",
#endif
    };
    return names[isa];
}

Isa isa_best(void) {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") ||
        !__builtin_cpu_supports("fma")) // all of these have F16C too
        return ISA_SSE2;
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return avx512 ? ISA_AVX512 : ISA_AVX2;
#else
    return ISA_COUNT - 1;
#endif
}

bool isa_select(Isa *isa, Error *error) {
    const Isa best = isa_best();
    const char *wanted = getenv("EDDY_ISA");
    *isa = best;
    if (!wanted || !*wanted) return true;
    char choices[64] = "";
    for (Isa each = ISA_SCALAR; each <= best; each++) {
        if (strcmp(wanted, isa_name(each)) == 0) {
            *isa = each;
            return true;
        }
        strncat(choices, " ", sizeof choices - 1 - strlen(choices));
        strncat(choices, isa_name(each), sizeof choices - 1 - strlen(choices));
    }
    return FAIL_WRONG_CALL(error, "EDDY_ISA is \"%s\", but this processor runs:%s", wanted,
                           choices);
}
