// GCC's OpenMP lets a thread spin for milliseconds before it sleeps. If another program holds a
// core, the thread that it waits for may need this very one, and each wait then costs a time slice.
#include <stdlib.h>

// The runtime reads its settings in a constructor, so it is linked statically, and this comes
// first.
__attribute__((constructor(101))) static void spin_briefly(void) {
    if (!getenv("OMP_WAIT_POLICY")) setenv("GOMP_SPINCOUNT", "1000", 0);
}
