/* A command line's streams. What compiles must also schedule and render, in order and with right sums. */
#include "fuzz.h"
#include "measure/signature.h"
#include "plan/options.h"
#include "traffic/render/renderer.h"

static size_t lend(void *context, pks_buffer **buffers, size_t max)
{
    const pks_program *program = context;
    for (size_t i = 0; i < max; i++)
        buffers[i] = g_aligned_alloc0(1, pks_buffer_bytes(program->intended.max_frame_bytes), PKS_LINE_BYTES);
    return max;
}

static void check_frame(const pks_program *program, uint32_t stream, pks_buffer *buffer)
{
    const pks_frame *first = pks_program_stream_frame(program, stream);
    g_assert_cmpuint(buffer->size, <=, program->intended.max_frame_bytes);
    if (buffer->signature_offset)
        pks_signature_write(buffer->frame + buffer->signature_offset, &(pks_signature){.workers = 1});
    for (size_t i = 0; buffer->size == first->layout.size && i < first->layout.sum_count; i++)
        g_assert_true(first->layout.sums[i].is_partial ||
                      pks_sum_is_right(&first->layout.sums[i], buffer->frame));
}

static void run(pks_program *program)
{
    uint64_t next_tag = 0, now_ns = 0, due_ns;
    pks_buffer_cache cache;
    pks_buffer_cache_init(&cache, program, &next_tag, lend, program);
    pks_renderer *renderer = pks_renderer_new(program, 0, 1, &cache);
    g_autoptr(pks_schedule) schedule = pks_schedule_new(program, 0, 1, NULL);
    for (size_t steps = 0; steps < 70 && (due_ns = pks_schedule_due_ns(schedule)) != PKS_FOREVER; steps++) {
        g_assert_cmpuint(due_ns, >=, now_ns);
        now_ns = due_ns;
        pks_slots slots;
        pks_batch batch = {.count = 0};
        pks_schedule_take(schedule, now_ns, &slots, NULL);
        pks_render(renderer, &slots, &batch);
        g_assert_cmpuint(batch.count, ==, slots.count);
        for (size_t i = 0; i < slots.count; i++, steps++) {
            check_frame(program, slots.streams[i], batch.buffers[i]);
            g_aligned_free(batch.buffers[i]);
        }
    }
    for (pks_buffer *buffer; (buffer = pks_buffer_cache_release(&cache));)
        g_aligned_free(buffer);
    pks_renderer_free(renderer);
    pks_buffer_cache_clear(&cache);
}

static bool opens_a_file(const pks_plan *plan, const char *line)
{
    g_autofree char *lower = g_ascii_strdown(line, -1);
    for (guint i = 0; i < plan->streams->len; i++) {
        if (!pks_stack_looks_like(((const pks_stream *)plan->streams->pdata[i])->source))
            return true;
    }
    return strstr(lower, "file:");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *line = g_strndup((const char *)data, size);
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    g_autoptr(pks_plan) plan = pks_plan_new();
    char **word = words;
    for (; *word && g_str_has_prefix(*word, "--") && word[1]; word += 2)
        pks_entries_set(plan->options, *word + 2, word[1]);

    g_autoptr(GError) error = NULL;
    pks_link link = {.name = "fuzz0", .speed_bps = 40000000000, .speed_is_nominal = true, .mtu = 2000};
    bool is_parsed = pks_plan_check_options(plan, &error) &&
                     pks_plan_add_words(plan, (const char *const *)word, NULL, &error);
    if (is_parsed && opens_a_file(plan, line))
        return 0;
    g_autoptr(pks_program) program = is_parsed ? pks_program_compile(plan, &link, NULL, &error) : NULL;
    g_assert_true(!program != !error);
    if (program)
        run(program);
    return 0;
}
