/* The ways in which a user, or the program that started us, asks a run to end. */
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

static atomic_bool is_requested, wants_totals;
static bool watches_stdin, carries_commands;

static void on_signal(G_GNUC_UNUSED int number)
{
    is_requested = true;
}

static void catch_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static bool stdout_is_gone(void)
{
    struct pollfd out = {.fd = STDOUT_FILENO};
    return poll(&out, 1, 0) > 0;
}

static bool stdin_is_closed(void)
{
    struct pollfd in = {.fd = STDIN_FILENO, .events = POLLIN};
    char discarded[4096];
    int unread = 0;
    if (poll(&in, 1, 0) <= 0)
        return false;
    if (!carries_commands)
        return read(STDIN_FILENO, discarded, sizeof discarded) <= 0;
    /* What is there is for the run's own thread, which may take it at any moment. */
    struct stat status;
    return in.revents & (POLLHUP | POLLNVAL) ||
           (fstat(STDIN_FILENO, &status) == 0 && !S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode) &&
            !isatty(STDIN_FILENO) && (ioctl(STDIN_FILENO, FIONREAD, &unread) != 0 || unread == 0));
}

void cli_stop_with_stdin(bool has_commands)
{
    watches_stdin = true;
    carries_commands = has_commands;
}

void cli_request_stop(void)
{
    is_requested = true;
}

static void on_usr1(G_GNUC_UNUSED int number)
{
    wants_totals = true;
}

bool cli_totals_requested(void)
{
    static atomic_flag is_catching = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_catching))
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_usr1, .sa_flags = SA_RESTART}, NULL);
    return atomic_exchange(&wants_totals, false);
}

bool cli_stop_requested(void)
{
    static atomic_flag is_catching = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_catching))
        catch_signals();
    if (stdout_is_gone() || (watches_stdin && stdin_is_closed()))
        is_requested = true;
    return is_requested;
}
