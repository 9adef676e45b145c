/* What ssh starts for an ssh:// port. It is hidden, since only another pktsmith can talk to it. */
#include <unistd.h>

#include "agent/remote/server.h"
#include "cli.h"

static cli_exit run(G_GNUC_UNUSED const pks_plan *plan, G_GNUC_UNUSED const char *const *words)
{
    /* Whatever a library prints must not get into the conversation. */
    int out = dup(STDOUT_FILENO);
    if (out < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return CLI_EXIT_SYSTEM;
    cli_stop_requested();
    pks_serve(STDIN_FILENO, out, cli_stop_requested);
    close(out);
    return CLI_EXIT_OK;
}

const cli_command cli_command_far_end = {
    .name = "far-end", .arguments = "", .run = run, .learns_ports_later = true};
