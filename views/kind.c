/* The only list of kinds. */
#include "views/kind.h"

const struct view_kind *const view_kinds[] = {
    &sort_kind,
    &sql_kind,
    NULL,
};
