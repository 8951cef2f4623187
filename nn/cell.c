#include "nn/cell.h"

#include <string.h>

bool cell_find(const char *name, CellKind *kind) {
    for (CellKind each = 0; each < cell_kernels_scalar.cell_count; each++)
        if (strcmp(name, cell_name(each)) == 0) {
            *kind = each;
            return true;
        }
    return false;
}

CellKind cell_named(const char *name) {
    CellKind kind = 0;
    cell_find(name, &kind);
    return kind;
}
