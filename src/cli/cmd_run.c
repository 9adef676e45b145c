#include "commands.h"

static pks_plan *load(const pks_plan *given, const char *path, GError **error)
{
    if (!path) {
        g_set_error(error, PKS_ERROR, PKS_ERROR_INPUT, "run needs a plan; give its file, or - for stdin");
        return NULL;
    }
    if (strcmp(path, "-") == 0 && pks_plan_flag(given, "stop-on-eof"))
        return pks_plan_load_until_nul(error);
    return pks_plan_load(path, error);
}

static cli_exit run(const pks_plan *given, const char *const *words)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(pks_plan) plan = load(given, words[0], &error);
    if (!plan)
        return cli_fail(error);
    /* A plan says what to send; these two are about this one call. */
    pks_entries_set(plan->options, "save-plan", NULL);
    pks_entries_set(plan->options, "stop-on-eof", NULL);
    if (!pks_plan_override_ports(plan, given, &error) ||
        !pks_plan_override(plan, given->options, words + 1, &error) || !cli_configure_output(plan, &error))
        return cli_fail(error);
    cli_drop_needless_privilege(plan);
    return cli_run_plan(plan);
}

const cli_command cli_command_run = {
    .name = "run",
    .arguments = "PLAN [KEY=VALUE...]",
    .summary = "run a saved plan",
    .description = "PLAN is a file that --save-plan or pktsmith-gui wrote, or - for stdin; see man\n"
                   "pktsmith-plan. Options replace the plan's own, and settings replace those of\n"
                   "every stream. A plan takes the options of the command that it is for.",
    .run = run,
    .learns_ports_later = true,
    .plan_kind = PKS_FOR_ANY,
};
