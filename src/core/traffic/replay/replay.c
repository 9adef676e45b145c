#include "traffic/replay/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "traffic/replay/patches.h"
#include "traffic/replay/replay_feed.h"
#include "traffic/replay/replay_survey.h"

/* Whatever the budget: reading ahead would take more memory than this. */
#define ALWAYS_KEPT_BYTES ((uint64_t)PKS_FEED_BLOCKS * PKS_FEED_BLOCK_BYTES)

enum {
    CACHE_LINE_BYTES = 64,
    PREFETCH_BYTES = 2048,
};

struct pks_replay {
    pks_replay_source source;
    pks_frame_block kept; /* a whole pass, unless it is streamed */
    size_t last_kept_at;
    uint64_t keep_limit_bytes;
    pks_divisor own_frames;
    GMappedFile *copy;              /* a whole pass of a streamed one, once it is indexed */
    const pks_packed_frame **index; /* of each frame of a pass */
};

struct pks_replay_cursor {
    const uint8_t *at, *end;
    uint64_t number;
    const pks_replay *replay;
    pks_replay_feed *feed;
    const atomic_bool *stop;
};

/* /tmp is often memory, which a large capture must not fill. */
static int open_spool(const char *name, GError **error)
{
    const char *folder = g_getenv("TMPDIR");
    folder = folder && *folder ? folder : "/var/tmp";
    g_autofree char *path = g_build_filename(folder, "pktsmith-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        pks_fail_system(error,
                        "cannot keep a copy of %s in %s: %s; set TMPDIR to a folder that you can write to",
                        name, folder, g_strerror(errno));
    else
        unlink(path);
    return fd;
}

bool pks_replay_is_pipe(const char *path)
{
    struct stat file;
    return g_str_equal(path, "-") ||
           (stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode));
}

/* A pipe can be read only once, so later passes read a copy. */
static pks_capture_reader *open_source(pks_replay_source *source, GPtrArray *warnings, GError **error)
{
    const pks_stream_spec *spec = source->recipe.spec;
    const char *path = spec->capture_path;
    bool is_pipe = pks_replay_is_pipe(path);
    if (is_pipe && spec->side) {
        source->fd = -1;
        pks_fail_input(error, "split= reads %s once for each port; save it to a file first",
                       source->recipe.name);
        return NULL;
    }
    source->fd = is_pipe ? open_spool(source->recipe.name, error) : open(path, O_RDONLY | O_CLOEXEC);
    if (is_pipe && source->fd < 0)
        return NULL;
    return pks_capture_open_as(path, source->recipe.name, is_pipe ? source->fd : -1, &spec->capture, warnings,
                               error);
}

static void keep(pks_replay *replay, const pks_prepared_frame *prepared)
{
    if (replay->kept.used + pks_packed_bytes(prepared->frame.size, prepared->patch_bytes) >
        replay->keep_limit_bytes) {
        replay->source.facts.is_streamed = true;
        g_free(replay->kept.bytes);
        replay->kept = (pks_frame_block){0};
        return;
    }
    replay->last_kept_at = replay->kept.used;
    pks_frame_block_append(&replay->kept, prepared);
}

static bool take_record(pks_replay *replay, pks_replay_pass *pass, pks_replay_survey *survey,
                        const pks_record *record, GError **error)
{
    do {
        pks_prepared_frame prepared;
        if (!pks_replay_pass_prepare(pass, record, &prepared, error))
            return false;
        pks_replay_survey_add(survey, record, &prepared);
        replay->source.facts.skips_frames |= prepared.is_oversize;
        if (!prepared.is_oversize && !replay->source.facts.is_streamed)
            keep(replay, &prepared);
    } while (pks_replay_pass_has_segments(pass));
    return true;
}

/* A template has no passes to renumber and no sides, and is one frame. */
static bool needs_replay(const pks_replay_recipe *recipe, const pks_record *record)
{
    if (recipe->spec->is_unique || recipe->spec->side)
        return true;
    if (!recipe->spec->segments_oversize)
        return false;
    g_auto(pks_replay_pass) trial = {.recipe = recipe};
    pks_prepared_frame prepared;
    return pks_replay_pass_prepare(&trial, record, &prepared, NULL) && (trial.segment || prepared.is_uncut);
}

/* The first frame is held back until a second shows that it is no template. */
static void read_whole(pks_replay *replay, pks_replay_pass *pass, pks_replay_survey *survey, GError **error)
{
    pks_record first, record;
    if (!pks_replay_pass_pick(pass, &first, error))
        return;
    g_autoptr(GBytes) first_bytes = g_bytes_new(first.bytes, first.size);
    first.bytes = g_bytes_get_data(first_bytes, NULL);

    bool has_second = pks_replay_pass_pick(pass, &record, error);
    if (!has_second && (*error || !needs_replay(pass->recipe, &first))) {
        pks_replay_survey_add_template(survey, &first);
        survey->facts.template_frame = g_steal_pointer(&first_bytes);
    } else if (take_record(replay, pass, survey, &first, error) && has_second) {
        while (take_record(replay, pass, survey, &record, error) &&
               pks_replay_pass_pick(pass, &record, error))
            continue;
    }
}

static bool survey_source(pks_replay *replay, GPtrArray *warnings, GError **error)
{
    pks_replay_source *source = &replay->source;
    g_auto(pks_replay_pass)
        pass = {.recipe = &source->recipe, .reader = open_source(source, warnings, error)};
    if (!pass.reader)
        return false;

    g_auto(pks_replay_survey) survey;
    pks_replay_survey_init(&survey, &source->recipe);
    GError *failure = NULL;
    read_whole(replay, &pass, &survey, &failure);
    survey.facts.is_streamed = source->facts.is_streamed;
    survey.facts.skips_frames = source->facts.skips_frames;
    source->facts = survey.facts;
    replay->own_frames = pks_divisor_make(MAX(survey.facts.own_frames, 1));
    source->facts.address_stride = pks_renumbering_stride(&survey.renumbering);
    source->skipped_after = pass.skipped;
    if (failure) {
        g_propagate_error(error, failure);
        return false;
    }
    return pks_replay_survey_judge(&survey, pks_capture_records_read(pass.reader), warnings, error);
}

static void close_source(pks_replay_source *source)
{
    if (source->fd >= 0)
        close(source->fd);
    source->fd = -1;
}

static void settle_in_memory(pks_replay *replay, uint64_t *memory_budget_bytes)
{
    pks_frame_block *kept = &replay->kept;
    close_source(&replay->source);
    if (kept->used == 0)
        return;
    kept->capacity = kept->used + PKS_REPLAY_OVERREAD_BYTES;
    kept->bytes = g_realloc(kept->bytes, kept->capacity);
    ((pks_packed_frame *)(kept->bytes + replay->last_kept_at))->skipped_before +=
        replay->source.skipped_after;
    *memory_budget_bytes -= MIN(*memory_budget_bytes, kept->used);
}

pks_replay *pks_replay_load(const pks_stream_spec *spec, const pks_edits *edits, const uint32_t *sizes,
                            size_t size_count, const pks_link *link, uint64_t *memory_budget_bytes,
                            GPtrArray *warnings, GError **error)
{
    g_autoptr(pks_replay) replay = g_new0(pks_replay, 1);
    replay->source.recipe =
        (pks_replay_recipe){spec, edits, sizes, size_count, link, pks_capture_name(spec->capture_path)};
    replay->keep_limit_bytes = MAX(*memory_budget_bytes, ALWAYS_KEPT_BYTES);
    if (!survey_source(replay, warnings, error))
        return NULL;
    if (replay->source.facts.is_streamed)
        sched_getaffinity(0, sizeof replay->source.cpus, &replay->source.cpus);
    else
        settle_in_memory(replay, memory_budget_bytes);
    return g_steal_pointer(&replay);
}

const pks_replay_facts *pks_replay_get_facts(const pks_replay *replay)
{
    return &replay->source.facts;
}

void pks_replay_free(pks_replay *replay)
{
    if (!replay)
        return;
    close_source(&replay->source);
    g_bytes_unref(replay->source.facts.template_frame);
    g_free(replay->kept.bytes);
    g_clear_pointer(&replay->copy, g_mapped_file_unref);
    g_free(replay->index);
    g_free(replay);
}

pks_replay_cursor *pks_replay_cursor_new(const pks_replay *replay)
{
    pks_replay_cursor *cursor = g_new0(pks_replay_cursor, 1);
    cursor->replay = replay;
    if (replay->source.facts.is_streamed)
        cursor->feed = pks_replay_feed_start(&replay->source);
    return cursor;
}

void pks_replay_cursor_heed(pks_replay_cursor *cursor, const atomic_bool *stop)
{
    cursor->stop = stop;
}

static bool take_block(pks_replay_cursor *cursor, GError **error)
{
    const pks_frame_block *block =
        cursor->feed ? pks_replay_feed_take(cursor->feed, cursor->stop, error) : &cursor->replay->kept;
    if (!block)
        return false;
    g_assert(block->used > 0);
    cursor->at = block->bytes;
    cursor->end = block->bytes + block->used;
    return true;
}

bool pks_replay_next(pks_replay_cursor *cursor, pks_replay_frame *frame, GError **error)
{
    if (G_UNLIKELY(cursor->at == cursor->end) && !take_block(cursor, error))
        return false;
    const pks_packed_frame *packed = (const pks_packed_frame *)cursor->at;
    *frame = (pks_replay_frame){packed->is_foreign ? NULL : packed->bytes, packed->size,
                                packed->skipped_before, packed->gap_ns, cursor->number};
    cursor->number += !packed->is_foreign;
    size_t packed_bytes = pks_packed_frame_bytes(packed);
    /* Each size leads to the next, so without this every frame would wait for memory in turn. */
    for (size_t offset = 0; offset < MIN(packed_bytes, PREFETCH_BYTES); offset += CACHE_LINE_BYTES)
        __builtin_prefetch(cursor->at + MAX(packed_bytes, PREFETCH_BYTES) + offset);
    cursor->at += packed_bytes;
    return true;
}

void pks_replay_cursor_free(pks_replay_cursor *cursor)
{
    if (cursor && cursor->feed)
        pks_replay_feed_stop(cursor->feed);
    g_free(cursor);
}

static const pks_packed_frame *packed_of(const pks_replay_frame *frame)
{
    return (const pks_packed_frame *)(frame->bytes - sizeof(pks_packed_frame));
}

void pks_replay_cursor_seek(pks_replay_cursor *cursor, const pks_replay_frame *frame)
{
    take_block(cursor, NULL);
    cursor->at = (const uint8_t *)packed_of(frame);
    cursor->number = frame->number;
}

void pks_replay_patch(const pks_replay *replay, const pks_sequence *sequences, const pks_replay_frame *frames,
                      uint8_t *const *copies, size_t count)
{
    const pks_stream_spec *spec = replay->source.recipe.spec;
    pks_patching patching[PKS_BATCH_FRAMES];
    uint64_t numbers[PKS_BATCH_FRAMES];
    for (size_t i = 0; i < count; i++) {
        const uint8_t *patches = frames[i].bytes + pks_patches_offset(frames[i].size);
        patching[i] =
            (pks_patching){copies[i], patches, patches + packed_of(&frames[i])->patch_words * (size_t)4};
        numbers[i] = frames[i].number;
    }
    for (uint32_t field = 0; count && field < spec->fields->len; field++) {
        if (!pks_sequence_varies(&sequences[field]))
            continue;
        pks_wide_values values;
        pks_sequence_at_many(&sequences[field], numbers, count, &values);
        pks_patches_set_field(patching, count, field, &values);
    }
    if (!count || !spec->is_unique)
        return;
    uint32_t offsets[PKS_BATCH_FRAMES];
    for (size_t i = 0; i < count; i++)
        offsets[i] =
            (uint32_t)pks_quotient(numbers[i], replay->own_frames) * replay->source.facts.address_stride;
    pks_patches_move_addresses(patching, count, offsets);
}

static bool copy_pass(const pks_replay *replay, FILE *copy, GError **error)
{
    pks_replay_cursor *cursor = pks_replay_cursor_new(replay);
    pks_replay_frame frame;
    uint64_t copied = 0;
    for (; copied < replay->source.facts.frames && pks_replay_next(cursor, &frame, error); copied++)
        if (frame.bytes)
            fwrite(packed_of(&frame), 1, pks_packed_frame_bytes(packed_of(&frame)), copy);
    pks_replay_cursor_free(cursor);
    return copied == replay->source.facts.frames;
}

static bool map_pass(pks_replay *replay, GError **error)
{
    const char *name = replay->source.recipe.name;
    int fd = open_spool(name, error);
    if (fd < 0)
        return false;
    FILE *copy = fdopen(fd, "w");
    bool is_read = copy_pass(replay, copy, error);
    if (is_read &&
        (fflush(copy) || ferror(copy) || !(replay->copy = g_mapped_file_new_from_fd(fd, false, NULL))))
        pks_fail_system(
            error,
            "cannot keep a copy of %s to compare arrivals with: %s; set TMPDIR to a folder with room for it",
            name, g_strerror(errno));
    fclose(copy);
    return replay->copy;
}

bool pks_replay_index(pks_replay *replay, GError **error)
{
    if (replay->index)
        return true;
    if (replay->source.facts.is_streamed && !map_pass(replay, error))
        return false;
    const uint8_t *at =
        replay->copy ? (const uint8_t *)g_mapped_file_get_contents(replay->copy) : replay->kept.bytes;
    replay->index = g_new(const pks_packed_frame *, replay->source.facts.own_frames);
    for (uint64_t i = 0; i < replay->source.facts.own_frames;) {
        const pks_packed_frame *packed = replay->index[i] = (const pks_packed_frame *)at;
        at += pks_packed_frame_bytes(packed);
        i += !packed->is_foreign;
    }
    return true;
}

pks_replay_frame pks_replay_frame_at(const pks_replay *replay, uint64_t frame_number)
{
    const pks_packed_frame *packed = replay->index[pks_remainder(frame_number, replay->own_frames)];
    return (pks_replay_frame){packed->bytes, packed->size, packed->skipped_before, packed->gap_ns,
                              frame_number};
}
