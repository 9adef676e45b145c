#include "traffic/replay/replay_feed.h"

#include <errno.h>
#include <semaphore.h>

#include "base/clock.h"
#include "base/thread.h"

static const uint64_t STOP_CHECK_NS = 50 * PKS_NS_PER_MS;
static const uint64_t MAX_PRIMING_NS = 2 * PKS_NS_PER_S;

enum {
    /* The sender may still use this many frames of the block before its present one. */
    MIN_BLOCK_FRAMES = 2 * PKS_BATCH_FRAMES
};

struct pks_replay_feed {
    const pks_replay_source *source;
    pks_frame_block blocks[PKS_FEED_BLOCKS]; /* an empty one says that reading failed */
    sem_t empty, full, primed;
    atomic_bool is_stopping;
    GThread *thread;
    uint64_t taken; /* the sender's */
    bool has_failed;

    /* The reading thread's. */
    pks_replay_pass pass;
    pks_record record; /* the last that was picked */
    uint64_t pass_bytes;
    GError *error;
};

/* False if the time ran out first. */
static bool wait_for(sem_t *semaphore, uint64_t timeout_ns)
{
    uint64_t deadline_ns = pks_monotonic_ns() + timeout_ns;
    struct timespec deadline = {(time_t)(deadline_ns / PKS_NS_PER_S), (long)(deadline_ns % PKS_NS_PER_S)};
    while (sem_clockwait(semaphore, CLOCK_MONOTONIC, &deadline) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

static bool wait_unless_stopped(sem_t *semaphore, const atomic_bool *stop)
{
    while (!wait_for(semaphore, STOP_CHECK_NS))
        if (stop && atomic_load(stop))
            return false;
    return true;
}

static bool start_pass(pks_replay_feed *feed)
{
    const pks_replay_recipe *recipe = &feed->source->recipe;
    /* Unlike dup(), this gives a position of its own. */
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", feed->source->fd);
    feed->pass = (pks_replay_pass){
        .recipe = recipe,
        .reader = pks_capture_open_as(path, recipe->name, -1, &recipe->spec->capture, NULL, &feed->error),
    };
    feed->pass_bytes = 0;
    return feed->pass.reader != NULL;
}

static bool append_frame(pks_replay_feed *feed, pks_frame_block *block)
{
    const pks_replay_facts *facts = &feed->source->facts;
    if (!feed->pass.reader && !start_pass(feed))
        return false;

    pks_prepared_frame prepared;
    do {
        if ((!pks_replay_pass_has_segments(&feed->pass) &&
             !pks_replay_pass_pick(&feed->pass, &feed->record, &feed->error)) ||
            !pks_replay_pass_prepare(&feed->pass, &feed->record, &prepared, &feed->error))
            return false;
    } while (prepared.is_oversize);

    bool is_last = feed->pass.carried == facts->frames;
    feed->pass_bytes += prepared.frame.size;
    if (prepared.frame.size > facts->max_frame_bytes || (is_last && feed->pass_bytes != facts->bytes))
        return false;
    if (is_last)
        prepared.frame.skipped_before += feed->source->skipped_after;
    pks_frame_block_append(block, &prepared);
    if (is_last)
        pks_replay_pass_clear(&feed->pass);
    return true;
}

static bool fill_block(pks_replay_feed *feed, pks_frame_block *block)
{
    block->used = 0;
    for (unsigned frames = 0; frames < MIN_BLOCK_FRAMES || block->used < PKS_FEED_BLOCK_BYTES; frames++) {
        if (atomic_load_explicit(&feed->is_stopping, memory_order_relaxed) || !append_frame(feed, block)) {
            block->used = 0;
            return false;
        }
    }
    return true;
}

static void *read_ahead(void *data)
{
    pks_replay_feed *feed = data;
    sched_setaffinity(0, sizeof feed->source->cpus, &feed->source->cpus);
    bool is_filled = true;
    for (uint64_t count = 0; is_filled; count++) {
        if (count == PKS_FEED_BLOCKS)
            sem_post(&feed->primed);
        if (!wait_unless_stopped(&feed->empty, &feed->is_stopping))
            break;
        is_filled = fill_block(feed, &feed->blocks[count % PKS_FEED_BLOCKS]);
        sem_post(&feed->full);
    }
    sem_post(&feed->primed);
    return NULL;
}

pks_replay_feed *pks_replay_feed_start(const pks_replay_source *source)
{
    pks_replay_feed *feed = g_new0(pks_replay_feed, 1);
    feed->source = source;
    sem_init(&feed->empty, false, PKS_FEED_BLOCKS);
    sem_init(&feed->full, false, 0);
    sem_init(&feed->primed, false, 0);
    feed->thread = pks_thread_start("read-ahead", read_ahead, feed, &feed->error);
    feed->has_failed = !feed->thread;
    if (feed->thread)
        wait_for(&feed->primed, MAX_PRIMING_NS);
    return feed;
}

const pks_frame_block *pks_replay_feed_take(pks_replay_feed *feed, const atomic_bool *stop, GError **error)
{
    if (!feed->has_failed) {
        if (!wait_unless_stopped(&feed->full, stop))
            return NULL;
        if (feed->taken >= 2)
            sem_post(&feed->empty);
        const pks_frame_block *block = &feed->blocks[feed->taken++ % PKS_FEED_BLOCKS];
        if (block->used > 0)
            return block;
        feed->has_failed = true;
    }
    if (feed->error && feed->error->code == PKS_ERROR_SYSTEM)
        g_propagate_error(error, g_error_copy(feed->error));
    else
        pks_fail_system(error, "%s changed while it was being sent; replay a copy that nothing writes to",
                        feed->source->recipe.name);
    return NULL;
}

void pks_replay_feed_stop(pks_replay_feed *feed)
{
    atomic_store(&feed->is_stopping, true);
    sem_post(&feed->empty);
    g_clear_pointer(&feed->thread, g_thread_join);

    for (size_t i = 0; i < PKS_FEED_BLOCKS; i++)
        g_free(feed->blocks[i].bytes);
    sem_destroy(&feed->empty);
    sem_destroy(&feed->full);
    sem_destroy(&feed->primed);
    pks_replay_pass_clear(&feed->pass);
    g_clear_error(&feed->error);
    g_free(feed);
}
