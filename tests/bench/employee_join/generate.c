/* generate employees|salaries|joined RECORDS: writes a table in order of emp_no to stdout. `joined` is the inner join
 * of the other two, worked out from the rule that makes them: of each thousand employees, one has two salaries and
 * the next has none. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_NUMBER 10001
#define EMPLOYEE_COLUMNS "birth_date,first_name,last_name,gender,hire_date,dept_no"
#define SALARY_COLUMNS "salary,from_date,to_date"

/* The next of a series of numbers below `bound`. */
static unsigned draw(uint64_t *state, unsigned bound)
{
    *state = (*state ^ *state >> 31) * 0x9e3779b97f4a7c15 + 1;
    return (unsigned)((*state >> 32) * bound >> 32);
}

static char *put_number(char *to, uint64_t value, int least_digits)
{
    if (value >= 10 || least_digits > 1)
        to = put_number(to, value / 10, least_digits - 1);
    *to = (char)('0' + value % 10);
    return to + 1;
}

static char *put_date(char *to, uint64_t *state, unsigned first_year)
{
    to = put_number(stpcpy(to, ","), first_year + draw(state, 14), 4);
    to = put_number(stpcpy(to, "-"), 1 + draw(state, 12), 2);
    return put_number(stpcpy(to, "-"), 1 + draw(state, 28), 2);
}

static char *put_name(char *to, uint64_t *state)
{
    *to++ = ',';
    *to++ = (char)('A' + draw(state, 26));
    for (unsigned left = 3 + draw(state, 6); left; left--)
        *to++ = (char)('a' + draw(state, 26));
    return to;
}

static char *put_employee(char *to, uint64_t employee)
{
    uint64_t state = 2 * employee + 1;
    to = put_name(put_name(put_date(to, &state, 1952), &state), &state);
    to = put_date(stpcpy(to, draw(&state, 2) ? ",F" : ",M"), &state, 1985);
    return put_number(stpcpy(to, ",d"), 1 + draw(&state, 9), 3);
}

static char *put_salary(char *to, uint64_t record)
{
    uint64_t state = 2 * record + 2;
    to = put_number(stpcpy(to, ","), 38000 + draw(&state, 120000), 1);
    return stpcpy(put_date(to, &state, 1990), ",9999-01-01");
}

int main(int argc, char **argv)
{
    int joined = argc == 3 && !strcmp(argv[1], "joined");
    int employees = joined || (argc == 3 && !strcmp(argv[1], "employees"));
    int salaries = joined || (argc == 3 && !strcmp(argv[1], "salaries"));
    if (!employees && !salaries) {
        fputs("usage: generate employees|salaries|joined RECORDS\n", stderr);
        return 2;
    }
    static char buffer[1 << 20];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    printf("emp_no%s%s\n", employees ? "," EMPLOYEE_COLUMNS : "", salaries ? "," SALARY_COLUMNS : "");
    for (uint64_t record = 0, count = strtoull(argv[2], nullptr, 10); record < count; record++) {
        uint64_t employee = record - (salaries && record % 1000 == 999);
        char line[128], *end = put_number(line, FIRST_NUMBER + employee, 1);
        end = employees ? put_employee(end, employee) : end;
        end = salaries ? put_salary(end, record) : end;
        *end++ = '\n';
        fwrite(line, 1, (size_t)(end - line), stdout);
    }
    return fflush(stdout) != 0 || ferror(stdout);
}
