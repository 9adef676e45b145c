/* Threads that may fail to start, as under a limit on memory or processes; g_thread_new would abort. */
#pragma once

#include "base/error.h"

static inline GThread *pks_thread_start(const char *name, GThreadFunc run, void *data, GError **error)
{
    GThread *thread = g_thread_try_new(name, run, data, NULL);
    if (!thread)
        pks_fail_system(error, "cannot start another thread; use fewer, or raise ulimit -v and -u");
    return thread;
}
