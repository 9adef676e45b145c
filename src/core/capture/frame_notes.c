#include "capture/frame_notes.h"

#include <inttypes.h>

#include "base/units.h"

pks_frame_notes_text pks_frame_notes_describe(const pks_frame_notes *notes)
{
    g_autoptr(GString) numbers = g_string_new(NULL);
    for (uint64_t i = 0; i < MIN(notes->count, PKS_NOTED_FRAMES); i++)
        g_string_append_printf(numbers, "%s%" PRIu64, i ? ", " : "", notes->numbers[i]);

    const char *plural = notes->count == 1 ? "" : "s";
    pks_frame_notes_text result;
    g_snprintf(result.text, sizeof result.text, "%s frame%s (number%s %s%s)",
               pks_format_count(notes->count).text, plural, plural, numbers->str,
               notes->count > PKS_NOTED_FRAMES ? ", ..." : "");
    return result;
}
