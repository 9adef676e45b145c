#include "capture/packet_file.h"

#include <inttypes.h>
#include <pcap/pcap.h>

#include "base/bits.h"
#include "base/clock.h"
#include "capture/input.h"
#include "capture/pcapng.h"

struct pks_packet_file {
    const char *name;
    FILE *stream;
    pks_input *input; /* goes with `stream` */
    pcap_t *pcap;     /* one of these two reads it */
    pks_pcapng *pcapng;
    uint64_t records;
    bool is_named_by_path, is_cut_off;
};

/* The file as a word of a command that the user can paste. */
static char *shell_word(const pks_packet_file *file)
{
    if (!file->is_named_by_path)
        return g_strdup("FILE");
    g_autofree char *path = g_strconcat(file->name[0] == '-' ? "./" : "", file->name, NULL);
    return g_shell_quote(path);
}

static bool pass_on_input_error(const pks_packet_file *file, GError **error)
{
    const GError *cause = pks_input_error(file->input);
    if (cause)
        g_propagate_error(error, g_error_copy(cause));
    return cause != NULL;
}

static void explain_bad_start(const pks_packet_file *file, const char *cause, GError **error)
{
    g_autofree char *word = shell_word(file);
    if (pass_on_input_error(file, error))
        return;
    if (pks_input_is_cut_off(file->input) && feof(file->stream))
        pks_fail_input(error, "%s is cut off before its first frame; get a whole copy", file->name);
    else if (pks_input_is_empty(file->input))
        pks_fail_input(error, "%s is empty; give a pcap or pcapng capture", file->name);
    else
        pks_fail_input(error,
                       "%s is not a pcap or pcapng capture (%s); if Wireshark opens it, convert it with "
                       "`editcap -F pcapng %s converted.pcapng`",
                       file->name, cause, word);
}

pks_packet_file *pks_packet_file_open(const char *path, const char *name, int copy_fd, GError **error)
{
    g_autoptr(pks_packet_file) file = g_new0(pks_packet_file, 1);
    file->name = name;
    file->is_named_by_path = g_file_test(name, G_FILE_TEST_IS_REGULAR);
    file->input = pks_input_open(path, name, copy_fd, &file->stream, error);
    if (!file->input)
        return NULL;

    char cause[PCAP_ERRBUF_SIZE];
    if (ungetc(getc(file->stream), file->stream) == PKS_PCAPNG_FIRST_BYTE)
        file->pcapng = pks_pcapng_new(file->stream);
    else
        file->pcap =
            pcap_fopen_offline_with_tstamp_precision(file->stream, PCAP_TSTAMP_PRECISION_NANO, cause);
    if (file->pcap || (file->pcapng && pks_pcapng_start(file->pcapng)))
        return g_steal_pointer(&file);
    explain_bad_start(file, file->pcapng ? pks_pcapng_cause(file->pcapng) : cause, error);
    return NULL;
}

static pks_read_status read_pcap(pcap_t *pcap, pks_packet *packet)
{
    struct pcap_pkthdr *header;
    const uint8_t *bytes;
    int status = pcap_next_ex(pcap, &header, &bytes);
    if (status != 1)
        return status == PCAP_ERROR_BREAK ? PKS_READ_END : PKS_READ_FAILED;
    unsigned extension = (unsigned)pcap_datalink_ext(pcap);
    *packet = (pks_packet){
        .bytes = bytes,
        .captured_bytes = header->caplen,
        .size = header->len,
        /* libpcap takes the file's unsigned seconds as signed, which shows from 2038 on. */
        .time_ns = (uint32_t)header->ts.tv_sec * PKS_NS_PER_S + (uint64_t)MAX(header->ts.tv_usec, 0),
        .dlt = pcap_datalink(pcap),
        .has_fcs = LT_FCS_LENGTH_PRESENT(extension) && LT_FCS_LENGTH(extension) > 0,
        .has_mended_time = (uint64_t)header->ts.tv_usec >= PKS_NS_PER_S,
    };
    return PKS_READ_PACKET;
}

static void explain_failure(pks_packet_file *file, GError **error)
{
    const char *cause = file->pcap ? pcap_geterr(file->pcap) : pks_pcapng_cause(file->pcapng);
    g_autofree char *word = shell_word(file);
    if (pass_on_input_error(file, error))
        return;
    if (feof(file->stream) && file->records > 0)
        file->is_cut_off = true;
    else if (feof(file->stream))
        pks_fail_input(error, "%s is cut off inside its first frame (%s); capture it again", file->name,
                       cause);
    else if (file->records == 0)
        pks_fail_input(error, "%s is damaged at frame 1 (%s); get a new copy", file->name, cause);
    else
        pks_fail_input(error,
                       "%s is damaged at frame %" PRIu64 " (%s); save the frames before it with "
                       "`editcap -r %s saved.pcapng 1-%" PRIu64 "`",
                       file->name, file->records + 1, cause, word, file->records);
}

bool pks_packet_file_next(pks_packet_file *file, pks_packet *packet, GError **error)
{
    pks_read_status status =
        file->pcap ? read_pcap(file->pcap, packet) : pks_pcapng_next(file->pcapng, packet);
    if (status == PKS_READ_PACKET) {
        file->records++;
        return true;
    }
    if (status == PKS_READ_FAILED)
        explain_failure(file, error);
    else
        file->is_cut_off = pks_input_is_cut_off(file->input);
    return false;
}

bool pks_packet_file_is_cut_off(const pks_packet_file *file)
{
    return file->is_cut_off;
}

bool pks_packet_file_get_dlt(const pks_packet_file *file, int *dlt)
{
    if (file->pcap)
        *dlt = pcap_datalink(file->pcap);
    return file->pcap;
}

uint64_t pks_packet_file_position(const pks_packet_file *file)
{
    return pks_input_position(file->input);
}

void pks_packet_file_close(pks_packet_file *file)
{
    if (!file)
        return;
    pks_pcapng_free(file->pcapng);
    if (file->pcap)
        pcap_close(file->pcap); /* and the stream with it */
    else if (file->stream)
        fclose(file->stream);
    g_free(file);
}

bool pks_packet_file_seems_at(const char *path)
{
    FILE *stream;
    const pks_input *input = pks_input_open(path, path, -1, &stream, NULL);
    if (!input)
        return false;
    uint8_t start[4];
    bool has_magic =
        fread(start, sizeof start, 1, stream) == 1 &&
        (pks_load32(start) == 0x0a0d0d0a || pks_load16(start) == 0xa1b2 || pks_load16(start + 2) == 0xb2a1);
    bool is_compressed = pks_input_is_compressed(input);
    fclose(stream);
    return has_magic || is_compressed;
}
