#ifndef DATA_TABLE_OPEN_H
#define DATA_TABLE_OPEN_H

#include "data/table.h"

// Reads a file in the format that its first bytes show. The table must stay where it is.
bool table_open(Table *table, Arena *arena, const char *path, const TableRequest *request,
                Error *error);

#endif
