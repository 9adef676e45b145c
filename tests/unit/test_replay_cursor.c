/* A capture that is streamed must give just what one in memory gives. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/writer.h"
#include "traffic/replay/replay_feed.h"

enum {
    FRAMES = 5000, /* more than the feed's blocks hold */
    MTU = 9000,
    HELD = 2 * PKS_BATCH_FRAMES,
};

typedef struct {
    char *path;
    pks_stream_spec *spec;
    pks_edits edits;
    pks_link link;
} fixture;

static uint32_t size_of(uint32_t index)
{
    return index % 1000 == 0 || index == FRAMES - 1 ? 9500 : 60 + index * 7919 % 8950;
}

static void write_capture(const char *path)
{
    static uint8_t bytes[PKS_MAX_FRAME_BYTES];
    g_autoptr(pks_capture_writer) writer = pks_capture_create(path, PKS_PCAP_NANOSECONDS, NULL);
    for (uint32_t i = 0; i < FRAMES; i++) {
        memset(bytes, (int)(i % 251), size_of(i));
        pks_record record = {bytes, size_of(i), size_of(i), (uint64_t)i * i, 0};
        g_assert_true(pks_capture_write(writer, &record, NULL));
    }
    g_assert_true(pks_capture_commit(writer, NULL));
}

static void set_up(fixture *f, G_GNUC_UNUSED const void *data)
{
    close(g_file_open_tmp("replay-XXXXXX.pcap", &f->path, NULL));
    write_capture(f->path);
    g_autoptr(pks_plan) plan = pks_plan_new();
    pks_stream *stream = pks_plan_add_stream(plan, NULL, f->path);
    pks_entries_set(stream->settings, "oversize", "skip");
    f->spec = pks_stream_spec_new(plan, stream, NULL);
    f->link = (pks_link){.name = "test0", .mtu = MTU};
}

static void tear_down(fixture *f, G_GNUC_UNUSED const void *data)
{
    g_unlink(f->path);
    g_free(f->path);
    pks_stream_spec_free(f->spec);
}

static pks_replay *load(fixture *f, uint64_t *budget_bytes)
{
    pks_replay *replay = pks_replay_load(f->spec, &f->edits, NULL, 0, &f->link, budget_bytes, NULL, NULL);
    g_assert_nonnull(replay);
    g_assert_cmpuint(pks_replay_get_facts(replay)->frames, ==, FRAMES - 6);
    g_assert_cmpuint(pks_replay_get_facts(replay)->bytes, >,
                     (uint64_t)PKS_FEED_BLOCKS * PKS_FEED_BLOCK_BYTES);
    return replay;
}

static void test_streamed_equals_kept(fixture *f, G_GNUC_UNUSED const void *data)
{
    uint64_t plenty = 64 << 20, little = 1000, skipped = 0;
    g_autoptr(pks_replay) kept = load(f, &plenty);
    g_autoptr(pks_replay) streamed = load(f, &little);
    g_assert_cmpuint(plenty, <, 48 << 20);
    g_assert_cmpuint(little, ==, 1000);
    g_unlink(f->path);

    pks_replay_cursor *cursors[] = {pks_replay_cursor_new(kept), pks_replay_cursor_new(streamed)};
    pks_replay_frame expected[HELD + 1], got[HELD + 1];
    for (size_t i = 0; i < 3 * (FRAMES - 6); i++) {
        size_t newest = i % (HELD + 1), oldest = i < HELD ? 0 : (i + 1) % (HELD + 1);
        g_assert_true(pks_replay_next(cursors[0], &expected[newest], NULL));
        g_assert_true(pks_replay_next(cursors[1], &got[newest], NULL));
        g_assert_cmpuint(got[newest].gap_ns, ==, expected[newest].gap_ns);
        g_assert_cmpuint(got[newest].skipped_before, ==, expected[newest].skipped_before);
        g_assert_cmpuint(got[oldest].size, ==, expected[oldest].size);
        g_assert_true(memcmp(got[oldest].bytes, expected[oldest].bytes, got[oldest].size) == 0);
        skipped += got[newest].skipped_before;
    }
    g_assert_cmpuint(skipped, ==, 3 * 6);
    pks_replay_cursor_free(cursors[0]);
    pks_replay_cursor_free(cursors[1]);
}

static void test_file_that_shrinks(fixture *f, G_GNUC_UNUSED const void *data)
{
    uint64_t budget_bytes = 0;
    g_autoptr(pks_replay) replay = load(f, &budget_bytes);
    g_assert_cmpint(truncate(f->path, 5 << 20), ==, 0);

    g_autoptr(GError) error = NULL;
    pks_replay_cursor *cursor = pks_replay_cursor_new(replay);
    pks_replay_frame frame;
    for (size_t i = 0; pks_replay_next(cursor, &frame, &error); i++)
        g_assert_cmpuint(i, <, FRAMES);
    g_assert_nonnull(strstr(error->message, "changed while it was being sent"));
    g_assert_false(pks_replay_next(cursor, &frame, NULL));
    pks_replay_cursor_free(cursor);
}

/* A FIFO that nothing is written to stands for a disk that has stopped. */
static void test_stop_ends_the_wait(fixture *f, G_GNUC_UNUSED const void *data)
{
    g_unlink(f->path);
    g_assert_cmpint(mkfifo(f->path, 0600), ==, 0);
    int writer = open(f->path, O_RDWR | O_CLOEXEC);
    pks_replay_source source = {
        .recipe = {.spec = f->spec, .edits = &f->edits, .link = &f->link, .name = "fifo"},
        .fd = open(f->path, O_RDONLY | O_CLOEXEC)};
    pks_replay_feed *feed = pks_replay_feed_start(&source);
    g_autoptr(GError) error = NULL;
    atomic_bool is_stopped = true;
    g_assert_null(pks_replay_feed_take(feed, &is_stopped, &error));
    g_assert_no_error(error);
    close(writer);
    pks_replay_feed_stop(feed);
    close(source.fd);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/replay/streamed-equals-kept", fixture, NULL, set_up, test_streamed_equals_kept, tear_down);
    g_test_add("/replay/file-that-shrinks", fixture, NULL, set_up, test_file_that_shrinks, tear_down);
    g_test_add("/replay/stop-ends-the-wait", fixture, NULL, set_up, test_stop_ends_the_wait, tear_down);
    return g_test_run();
}
