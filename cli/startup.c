// What must be settled before anything else runs. GCC's OpenMP reads its settings in a constructor,
// so it is linked statically, and these come first.
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIRST_OF_ALL __attribute__((constructor(101)))

// GCC's OpenMP lets a thread spin for milliseconds before it sleeps. If another program holds a
// core, the thread that it waits for may need this very one, and each wait then costs a time slice.
FIRST_OF_ALL static void spin_briefly(void) {
    if (!getenv("OMP_WAIT_POLICY")) setenv("GOMP_SPINCOUNT", "1000", 0);
}

// Unasked, mpirun binds each of two ranks to a single core. A binding that the user chose stays.
FIRST_OF_ALL static void undo_default_binding(void) {
    static const char *const chosen[] = {"OMPI_MCA_hwloc_base_binding_policy",
                                         "OMPI_MCA_hwloc_base_cpu_list",
                                         "OMPI_MCA_hwloc_base_cpu_set",
                                         "OMPI_MCA_rmaps_base_mapping_policy",
                                         "OMPI_MCA_orte_rankfile",
                                         "OMP_PLACES",
                                         "OMP_PROC_BIND"};
    if (!getenv("OMPI_MCA_orte_bound_at_launch")) return;
    for (size_t i = 0; i < sizeof chosen / sizeof *chosen; i++)
        if (getenv(chosen[i])) return;
    cpu_set_t all; // the kernel keeps to the job's own cores
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
}

// If one is closed, the next file to be opened takes its number, and gets the messages.
FIRST_OF_ALL static void fill_standard_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) != stream) abort();
}
