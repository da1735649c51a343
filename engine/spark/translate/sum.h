/* Exact sums, as engine/expr/sum.h makes them.
 *
 * A term is decimal text with no exponent, which has a point if it is a real. Its whole part and its first 24 decimals
 * are summed apart, as decimals. A term with more than that is only roughly known, and the job fails if that could
 * change the result. */
#ifndef ROWFS_SPARK_SUM_H
#define ROWFS_SPARK_SUM_H
#include "engine/spark/translate/operand.h"

/* The term for a number. */
const char *sum_term(struct script *script, struct operand number);
/* Adds what is to be aggregated to a select list, and returns the result in terms of those columns. `terms` is a
 * column of terms or, if its classes are MAY_INTEGER alone, of integers; it has the classes of the result of sum(). */
struct operand sum_aggregate(struct script *script, struct texts *aggregates, enum aggregate_op op,
                             struct operand terms);
#endif
