#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "commands.h"
#include "config.h"
#include "host/privilege.h"
#include "packeth/packeth.h"

/* Else a socket could become stdout, and the live line would go out as frames. Stdout stays unwritable, so
 * that results which go there are not lost in silence. */
static void fill_closed_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", fd == STDOUT_FILENO ? O_RDONLY : O_RDWR) != fd)
            _exit(CLI_EXIT_SYSTEM);
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static bool asks_for_help(const char *const *arguments)
{
    for (; *arguments && strcmp(*arguments, "--") != 0; arguments++)
        if (is_help(*arguments))
            return true;
    return false;
}

static cli_exit run_command(const cli_command *command, const char *const *arguments)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) word_list = g_ptr_array_new();
    g_autoptr(pks_plan) plan = pks_plan_new();
    plan->own_options = command->options;
    if (command->run_plan)
        pks_entries_set(plan->options, "command", command->name);
    bool is_parsed = cli_parse_arguments(command, arguments, plan, word_list, &error);
    g_ptr_array_add(word_list, NULL);
    const char *const *words = (const char *const *)word_list->pdata;
    is_parsed &= cli_configure_output(plan, is_parsed ? &error : NULL);

    /* `run` takes the options of whichever command its plan is for, so it checks them itself. */
    bool checks_own_options = command->run && command->plan_kind;
    if (!is_parsed || !(checks_own_options || pks_plan_check_options(plan, &error)))
        return cli_fail(error);
    if (!command->learns_ports_later)
        cli_drop_needless_privilege(plan);
    if (command->run)
        return command->run(plan, words);
    if (!pks_plan_add_words(plan, words, command->default_source, &error))
        return cli_fail(error);
    return cli_run_plan(plan);
}

/* Long options may stand before the command. */
static void move_command_to_front(char **arguments)
{
    for (size_t i = 0; arguments[i] && g_str_has_prefix(arguments[0], "--"); i++) {
        char *word = arguments[i];
        if (cli_command_find(word, NULL)) {
            memmove(arguments + 1, arguments, i * sizeof *arguments);
            arguments[0] = word;
        }
    }
}

static cli_exit dispatch(const char *const *arguments)
{
    if (!*arguments) {
        cli_print_overview();
        return CLI_EXIT_USAGE;
    }
    if (strcmp(*arguments, "--version") == 0) {
        printf("pktsmith %s\n", PKS_VERSION);
        return CLI_EXIT_OK;
    }
    bool starts_with_help = is_help(*arguments) || strcmp(*arguments, "help") == 0;
    if (starts_with_help && !*++arguments) {
        cli_print_overview();
        return CLI_EXIT_OK;
    }
    g_autoptr(GError) error = NULL;
    const cli_command *command = cli_command_find(*arguments, &error);
    if (!command)
        return cli_fail(error);
    if (starts_with_help || asks_for_help(arguments + 1)) {
        cli_print_help(command);
        return CLI_EXIT_OK;
    }
    return run_command(command, arguments + 1);
}

int main(int argc, char **argv)
{
    pks_privilege_init();
    fill_closed_standard_streams();
    move_command_to_front(argv + (argc > 0));
    if (cli_packeth_claims(argc, argv))
        return (int)cli_finish_output(cli_packeth_main(argc, argv));
    return (int)cli_finish_output(dispatch((const char *const *)argv + (argc > 0)));
}
