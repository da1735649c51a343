/* SQLite's values as Spark expressions.
 *
 * An operand that can have only one class is a BIGINT, DOUBLE or STRING. One that can have several is a struct of
 * i, r and t: an integer has both i and r, a real only r, and text only t. Null is null in every case. The script runs
 * with ANSI mode off, in which a division by zero gives null and a cast saturates, as in SQLite. */
#ifndef ROWFS_SPARK_OPERAND_H
#define ROWFS_SPARK_OPERAND_H
#include "engine/expr/expr.h"
#include "engine/spark/translate/script.h"

struct operand {
    const char *sql;  /* needs no brackets around it */
    unsigned classes; /* never MAY_BLOB */
    const char *test; /* the same as a BOOLEAN, where it is a comparison; or nullptr */
    bool brief;       /* a real that is known to print without rounding */
};

static inline bool operand_is_mixed(unsigned classes)
{
    return classes & (classes - 1);
}

/* The same values, held as those of these classes are. They must be among them. */
struct operand operand_as(struct script *script, struct operand operand, unsigned classes);
/* The value where it has this one class, and else null. For MAY_REAL, integers count too. */
const char *operand_part(struct script *script, struct operand operand, unsigned class);
/* The operand whose i, r and t are those of the first of these expressions that is not null. Any may be nullptr. */
struct operand operand_first(struct script *script, const char *integer, const char *real, const char *text);
struct operand operand_of_test(struct script *script, const char *test);
/* An expression that is equal, and ordered, as the values are among those of the same classes. */
const char *operand_key(struct script *script, struct operand operand);
/* Converts both so that Spark compares them as SQLite does. */
void operand_keys(struct script *script, struct operand left, struct operand right, const char *out[2]);

/* These convert as sql_convert.h does. */
struct operand operand_to_number(struct script *script, struct operand operand);
/* Text that is wholly a number becomes one, and other text stays. */
struct operand operand_with_numbers(struct script *script, struct operand operand);
const char *operand_to_integer(struct script *script, struct operand operand);
const char *operand_to_real(struct script *script, struct operand operand);
const char *operand_to_text(struct script *script, struct operand operand);
const char *operand_to_test(struct script *script, struct operand operand);

/* A real as it reads back from the 15 digits that SQLite prints. Near a tie only SQLite knows how it rounds, and the
 * job then fails with the message `doubt`, an expression. */
const char *real_rounded(struct script *script, const char *real, const char *doubt);
/* SQLite's spelling of a real that real_rounded has passed. */
const char *real_printed(struct script *script, const char *rounded);
/* What the product of two doubles loses by being rounded, exactly. */
const char *real_product_error(struct script *script, const char *left, const char *right);
#endif
