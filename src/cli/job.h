/* What every command that opens ports shares: the session, the warnings, the files and the exit status. */
#pragma once

#include "cli.h"
#include "control.h"
#include "result_files.h"
#include "session/trial.h"

typedef struct cli_job cli_job;

/* How a command runs its session and shows it. Any member but `run` may be NULL. */
typedef struct {
    const cli_result_kind *files;
    const pks_listener *listener;
    void (*on_begin)(cli_job *job, const pks_run *heaviest, uint64_t expected_ns);
    void (*on_sample)(cli_job *job, const pks_sample *sample);
    /* Leaves its outcome in the job. False if the run did not begin. */
    bool (*run)(cli_job *job, GError **error);
} cli_job_kind;

struct cli_job {
    const cli_job_kind *kind;
    void *context; /* the command's */
    const pks_plan *plan;
    const pks_observer *observer;
    pks_session *session; /* NULL in a test on sockets */
    GPtrArray *warnings;
    guint printed_warnings;
    cli_result_files *files;
    cli_control *control; /* may be NULL */
    GPtrArray *news;      /* the lines that were shown, for the command to take; may stay NULL */

    pks_verdict verdict;
    json_t *report;   /* may stay NULL */
    char *last_words; /* for people, after the warnings; may stay NULL */
    GError *failure;  /* of a port or a far end, during the run */
};

/* Takes `config` over; where that is NULL, `error` says why. */
cli_exit cli_run_job(pks_config *config, GError *const *error, const cli_job_kind *kind, void *context);

/* The same for a test on sockets, which has no ports to open. */
cli_exit cli_run_socket_job(const pks_plan *plan, const cli_job_kind *kind, void *context);

/* The streams as they are written, once; its failure goes into the job. */
pks_trial *cli_job_send(cli_job *job, GError **error);
