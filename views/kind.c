/* The only list of kinds. */
#include "views/kind.h"

const struct view_kind *const view_kinds[] = {
    &join_kind, &sort_kind,   &dedup_kind,  &merge_kind,  &sql_kind,
    &map_kind,  &reduce_kind, &import_kind, &export_kind, nullptr,
};
