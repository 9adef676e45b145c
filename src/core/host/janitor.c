#include "host/janitor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    UNDO_TIMEOUT_S = 5
};

struct pks_janitor {
    pid_t pid;
    int lifeline; /* a pipe's writing end, which the helper waits to see closed */
};

static void close_all_but(int one, int other)
{
    for (int fd = 0; fd < MAX(one, other); fd++)
        if (fd != one && fd != other)
            close(fd);
    closefrom(MAX(one, other) + 1);
}

static void serve(void (*undo)(void *), void *context, int lifeline, int kept_fd)
{
    prctl(PR_SET_NAME, "pks-janitor"); /* so that `killall -9 pktsmith` spares it */
    close_all_but(lifeline, kept_fd);
    char byte;
    while (read(lifeline, &byte, 1) < 0 && errno == EINTR)
        continue;

    sigset_t timeout;
    sigemptyset(&timeout);
    sigaddset(&timeout, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &timeout, NULL);
    alarm(UNDO_TIMEOUT_S);
    undo(context);
    raise(SIGKILL); /* the exit handlers and the unwritten output are the parent's */
}

pks_janitor *pks_janitor_start(void (*undo)(void *context), void *context, int kept_fd, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        pks_fail_system(error, "cannot make a pipe: %s; raise ulimit -n", g_strerror(errno));
        return NULL;
    }
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        serve(undo, context, ends[0], kept_fd);
    int cause = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[0]);
    if (pid < 0) {
        close(ends[1]);
        pks_fail_system(error, "cannot start another process: %s; raise ulimit -u and -v", g_strerror(cause));
        return NULL;
    }
    setpgid(pid, pid); /* out of reach of what kills the whole job */
    pks_janitor *janitor = g_new(pks_janitor, 1);
    *janitor = (pks_janitor){pid, ends[1]};
    return janitor;
}

void pks_janitor_finish(pks_janitor *janitor)
{
    if (!janitor)
        return;
    close(janitor->lifeline);
    while (waitpid(janitor->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    g_free(janitor);
}
