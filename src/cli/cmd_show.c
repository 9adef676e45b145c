#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/shell_word.h"
#include "cli.h"
#include "frame/describe.h"
#include "plan/spec.h"

static const pks_option OPTIONS[] = {{0}};

/* A capture with the settings that pick its frames, checked as those of a stream. */
static pks_stream_spec *parse_source(const char *const *words, GError **error)
{
    static const char *const allowed[] = {"frame", "filter", "fcs", NULL};
    g_autoptr(pks_plan) plan = pks_plan_new();
    if (!pks_plan_add_words(plan, words, NULL, error))
        return NULL;
    pks_stream *stream = plan->streams->len == 1 ? plan->streams->pdata[0] : NULL;
    if (!stream || pks_stack_looks_like(stream->source)) {
        pks_fail_input(error, "show reads one capture; name its file, or - for stdin");
        return NULL;
    }
    for (guint i = 0; i < stream->settings->len; i++) {
        const pks_entry *entry = stream->settings->pdata[i];
        if (!g_strv_contains(allowed, entry->key)) {
            pks_fail_input(error, "show does not take %s=; it takes frame=, filter= and fcs=", entry->key);
            return NULL;
        }
    }
    return pks_stream_spec_new(plan, stream, error);
}

static void print_comment(const pks_record *record, const uint8_t *bytes)
{
    pks_frame_summary summary;
    pks_frame_summarise(bytes, record->size, &summary);
    printf("# frame %" PRIu64 ", %" PRIu64 ".%09" PRIu64 " s, %u bytes", record->number,
           record->time_ns / PKS_NS_PER_S, record->time_ns % PKS_NS_PER_S, record->size);
    if (record->captured_bytes < record->size)
        printf(" (%u captured, then zeros)", record->captured_bytes);
    if (*summary.protocol)
        printf(": %s > %s %s %s", summary.source, summary.destination, summary.protocol, summary.info);
    putchar('\n');
}

static void print_settings(const uint8_t *bytes, uint32_t size)
{
    g_auto(GStrv) words = pks_frame_describe(bytes, size);
    for (char **word = words; *word; word++) {
        g_autofree char *typed = pks_shell_word(*word);
        printf("%s%c", typed, word[1] ? ' ' : '\n');
    }
}

static void print_frame(const pks_record *record, GPtrArray *warnings)
{
    g_autofree uint8_t *bytes = g_malloc0(record->size + 1);
    memcpy(bytes, record->bytes, record->captured_bytes);
    print_comment(record, bytes);
    if (pks_frame_size_is_buildable(record->size))
        print_settings(bytes, record->size);
    else
        pks_warn(warnings, "frames of over %d bytes cannot be built, so they have only a comment",
                 PKS_MAX_FRAME_BYTES);
}

static bool print_frames(const pks_stream_spec *spec, GPtrArray *warnings, GError **error)
{
    g_autoptr(pks_capture_reader) reader =
        pks_capture_open(spec->capture_path, &spec->capture, warnings, error);
    if (!reader)
        return false;
    bool has_shown = false;
    for (pks_record record; !ferror(stdout) && pks_capture_next(reader, &record, error); has_shown = true)
        print_frame(&record, warnings);
    if (*error)
        return false;
    if (!has_shown && (spec->capture.ranges || spec->capture.filter))
        return pks_fail_input(error,
                              "no frame of %s is picked; check frame= and filter=", spec->capture_path);
    if (!has_shown)
        pks_warn(warnings, "%s holds no frames", spec->capture_path);
    return true;
}

static cli_exit run(const pks_plan *plan G_GNUC_UNUSED, const char *const *words)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(pks_stream_spec) spec = parse_source(words, &error);
    bool is_shown = spec && print_frames(spec, warnings, &error);
    cli_print_warnings(warnings, &(guint){0});
    return is_shown ? CLI_EXIT_OK : cli_fail(error);
}

const cli_command cli_command_show = {
    .name = "show",
    .arguments = "FILE [frame=N] [filter=BPF]",
    .summary = "print a capture's frames as the settings that build them",
    .description = "Each frame gets a # comment, then a line for `pktsmith build`, quoted for the\n"
                   "shell. frame= takes 3, 10..20 or 1,5; filter= takes a tcpdump filter.\n\n"
                   "  pktsmith show jumbo.pcap\n"
                   "  pktsmith show office.pcapng frame=1..100 filter='udp port 53'",
    .options = OPTIONS,
    .run = run,
};
