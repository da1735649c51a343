/* The command line: one row per command and per option. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "engine/base/options.h"
#include "engine/base/simd.h"
#include "engine/input/table.h"
#include "engine/output/output.h"
#include "engine/remote/connection.h"
#include "fs/commands/command.h"

#define SETTINGS_HELP                                                                         \
    "  --threads N        workers for each job (default: every CPU)\n"                        \
    "  --memory SIZE      for all jobs together; the rest spills (default: half of RAM)\n"    \
    "  --cache-dir DIR    results and spill files (default: ~/.cache/rowfs)\n"                \
    "  --cache-size SIZE  the most that results may take (default: half of the free space)\n" \
    "  --state-dir DIR    submitted specs and imported rows (default: under ~/.local/state/rowfs)\n"
#define SPEC_HELP "SPEC is the spec's text, @FILE, or standard input when left out.\n"

static const struct command {
    const char *name;
    int (*run)(const struct arguments *);
    int least, most;     /* positional words */
    const char *options; /* the letters in long_options that it takes */
    const char *usage, *summary, *help;
} commands[] = {
    {"mount", cmd_mount, 2, 2, "fotmcCs", "SOURCE MOUNTPOINT [-f] [-o FUSE_OPTIONS] [SETTINGS]",
     "show a directory of data, or a mount configuration, as datasets and views",
     "  -f, --foreground   stay in the foreground, and log to stderr\n"
     "  -o OPTIONS         FUSE options such as allow_other, and settings such as memory=4G\n" SETTINGS_HELP "\n"
     "Examples:\n"
     "  rowfs mount data/ mnt/\n"
     "  rowfs mount mount.json mnt/ --memory 4G\n"},
    {"unmount", cmd_unmount, 1, 1, "", "MOUNTPOINT", "unmount, and wait until the daemon has ended",
     "Example:\n"
     "  rowfs unmount mnt/\n"},
    {"submit", cmd_submit, 1, 2, "wk", "MOUNTPOINT [SPEC] [--wait] [--check]", "define views, and print their paths",
     SPEC_HELP
     "\n"
     "  --wait   compute each view, with a progress bar on a terminal\n"
     "  --check  only say whether the specs would be taken\n\n"
     "Examples:\n"
     "  rowfs submit mnt/ '{\"name\":\"pay\",\"join\":{\"from\":[\"employees\",\"salaries\"],\"on\":\"emp_no\"}}'\n"
     "  rowfs submit mnt/ @nightly.sql --wait\n"},
    {"status", cmd_status, 1, 2, "Wj", "MOUNTPOINT [NAME] [--watch] [--json]",
     "show the jobs, or one job with its error; exits 1 if one has failed",
     "  --watch  keep the table up to date until interrupted\n"
     "  --json   print the statuses as JSON\n\n"
     "Examples:\n"
     "  rowfs status mnt/ --watch\n"
     "  rowfs status mnt/ pay --json\n"},
    {"run", cmd_run, 1, 2, "tmcCs", "SOURCE [SPEC] [SETTINGS]", "write the last spec's view to stdout, with no mount",
     SPEC_HELP "\n" SETTINGS_HELP "\n"
               "Examples:\n"
               "  rowfs run data/ 'SELECT dept, count(*) FROM employees GROUP BY dept'\n"
               "  rowfs run data/ '{\"name\":\"v.jsonl\",\"dedup\":{\"from\":\"visits\",\"key\":\"mail\"}}'\n"},
};

static const struct option long_options[] = {
    {"foreground", no_argument, nullptr, 'f'},
    {"threads", required_argument, nullptr, 't'},
    {"memory", required_argument, nullptr, 'm'},
    {"cache-dir", required_argument, nullptr, 'c'},
    {"cache-size", required_argument, nullptr, 'C'},
    {"state-dir", required_argument, nullptr, 's'},
    {"wait", no_argument, nullptr, 'w'},
    {"check", no_argument, nullptr, 'k'},
    {"watch", no_argument, nullptr, 'W'},
    {"json", no_argument, nullptr, 'j'},
    {"options", required_argument, nullptr, 'o'},
    {"help", no_argument, nullptr, 'h'},
    {},
};

static int print_overview(FILE *to, int exit_status)
{
    fputs("rowfs shows datasets as directories, and joins, sorts and SQL over them as files.\n\n", to);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(to, "  rowfs %s %s\n      %s\n", commands[i].name, commands[i].usage, commands[i].summary);
    fputs("\nSee `rowfs COMMAND --help` for examples, and rowfs(1) and rowfs-spec(5) for the rest.\n", to);
    return exit_status;
}

static int print_help(const struct command *command)
{
    printf("Usage: rowfs %s %s\n  %s\n\n%s", command->name, command->usage, command->summary, command->help);
    return EXIT_SUCCESS;
}

static void print_names(const char *label, const char *(*name_at)(size_t index))
{
    fputs(label, stdout);
    for (size_t i = 0; name_at(i); i++)
        printf(" %s", name_at(i));
    putchar('\n');
}

static int print_version()
{
    printf("rowfs %s\n", ROWFS_VERSION);
    print_names("reads:", table_format_at);
    print_names("writes:", output_extension_at);
    printf("connectors: %s\nvector level: %s\n", connectors_built(), simd_level_name(simd_level));
    return EXIT_SUCCESS;
}

static int wrong_usage(const struct command *command)
{
    fprintf(stderr, "Usage: rowfs %s %s\nSee `rowfs %s --help`.\n", command->name, command->usage, command->name);
    return EXIT_USAGE;
}

static bool add_fuse_options(struct arguments *arguments, const char *more)
{
    char *earlier = arguments->fuse_options;
    if (asprintf(&arguments->fuse_options, "%s%s%s", earlier ? earlier : "", earlier ? "," : "", more) < 0)
        arguments->fuse_options = nullptr;
    free(earlier);
    return arguments->fuse_options != nullptr;
}

static bool take_option(struct arguments *arguments, int letter, const char *value)
{
    struct mountconf_flags *settings = &arguments->settings;
    const char **values[] = {&settings->threads, &settings->memory, &settings->cache_dir, &settings->cache_size,
                             &settings->state_dir};
    bool *switches[] = {&arguments->foreground, &arguments->wait, &arguments->check, &arguments->watch,
                        &arguments->json};
    const char *value_letters = "tmcCs", *switch_letters = "fwkWj";
    if (letter == 'o')
        return add_fuse_options(arguments, value);
    if (strchr(value_letters, letter))
        *values[strchr(value_letters, letter) - value_letters] = value;
    else
        *switches[strchr(switch_letters, letter) - switch_letters] = true;
    return true;
}

/* argv[0] is passed over. */
static int parse_and_run(const struct command *command, int argc, char **argv, struct arguments *arguments)
{
    argv[0] = "rowfs"; /* getopt starts its messages with it */
    for (int letter, index = -1; (letter = getopt_long(argc, argv, "fo:h", long_options, &index)) != -1; index = -1) {
        if (letter == 'h')
            return print_help(command);
        if (letter != '?' && !strchr(command->options, letter))
            fprintf(stderr, "rowfs: %s does not take %s%s\n", command->name, index < 0 ? "-" : "--",
                    index < 0 ? (char[]){(char)letter, '\0'} : long_options[index].name);
        if (!strchr(command->options, letter) || !take_option(arguments, letter, optarg))
            return wrong_usage(command);
    }
    if (argc - optind < command->least || argc - optind > command->most)
        return wrong_usage(command);
    for (int i = optind; i < argc; i++)
        arguments->words[i - optind] = argv[i];
    return command->run(arguments);
}

static int dispatch(const struct command *command, int argc, char **argv)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) /* each open view holds a descriptor */
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    struct arguments arguments = {};
    int exit_status = parse_and_run(command, argc, argv, &arguments);
    free(arguments.fuse_options);
    if (fflush(stdout) != 0 && exit_status == EXIT_SUCCESS) {
        perror("rowfs: cannot write to standard output");
        return EXIT_FAILURE;
    }
    return exit_status;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return print_overview(stderr, EXIT_USAGE);
    const char *word = argv[1];
    bool help = strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
    if (help && argc == 2)
        return print_overview(stdout, EXIT_SUCCESS);
    if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0)
        return print_version();
    if (strcmp(word, ODBC_HOST_COMMAND) == 0)
        return odbc_host_main();

    struct nearest nearest = {.typed = help ? argv[2] : word};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(nearest.typed, commands[i].name) == 0)
            return help ? print_help(&commands[i]) : dispatch(&commands[i], argc - 1, argv + 1);
        nearest_offer(&nearest, commands[i].name);
    }
    /* `mount -t fuse.rowfs` and fstab call `rowfs SOURCE MOUNTPOINT -o OPTIONS`. */
    if (argc == 5 && strcmp(argv[3], "-o") == 0)
        return dispatch(&commands[0], argc, argv);
    struct error err;
    error_set(&err, EINVAL, "unknown command '%s'", nearest.typed);
    nearest_hint(&nearest, &err);
    command_fail(&err);
    return EXIT_USAGE;
}
