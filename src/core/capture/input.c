/* The bytes go through zlib and then libarchive, each of which passes on what is not its own. libarchive's
 * gzip filter would not do: it checks no CRC, so a damaged file would give wrong frames. */
#include "capture/input.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <unistd.h>
#include <zlib.h>

enum {
    BUFFER_BYTES = 64 << 10
};

struct pks_input {
    gzFile file;
    struct archive *archive;
    const char *name;
    int copy_fd;
    bool is_started, has_data, has_read_all, has_ended, is_cut_off, is_undecodable;
    GError *error;
    const char *block; /* what is left of libarchive's last */
    size_t block_bytes;
    char file_buffer[BUFFER_BYTES], stream_buffer[BUFFER_BYTES];
};

static bool copy_out(pks_input *input, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t written = write(input->copy_fd, bytes, size);
        if (written < 0)
            return pks_fail_system(&input->error,
                                   "cannot keep a copy of %s: %s; set TMPDIR to a folder with more room",
                                   input->name, g_strerror(errno));
        bytes += written;
        size -= (size_t)written;
    }
    return true;
}

static bool check_status(pks_input *input)
{
    int cause = errno, status;
    gzerror(input->file, &status);
    input->is_cut_off |= status == Z_BUF_ERROR;
    if (status == Z_OK || status == Z_BUF_ERROR)
        return true;
    if (status != Z_ERRNO)
        return pks_fail_input(&input->error, "%s is a damaged gzip file; get a new copy", input->name);
    if (cause == EISDIR)
        return pks_fail_input(&input->error, "%s is a folder; name the captures in it", input->name);
    return pks_fail_system(&input->error, "cannot read %s: %s", input->name, g_strerror(cause));
}

static la_ssize_t read_file(G_GNUC_UNUSED struct archive *archive, void *context, const void **bytes)
{
    pks_input *input = context;
    *bytes = input->file_buffer;
    int got = gzread(input->file, input->file_buffer, BUFFER_BYTES);
    input->has_read_all = got == 0;
    return check_status(input) ? got : -1;
}

static int start_archive(pks_input *input)
{
    input->is_started = true;
    archive_read_support_filter_zstd(input->archive);
    archive_read_support_filter_lz4(input->archive);
    archive_read_support_format_raw(input->archive);
    archive_read_support_format_empty(input->archive);
    int status = archive_read_open(input->archive, input, NULL, read_file, NULL);
    return status == ARCHIVE_OK ? archive_read_next_header(input->archive, &(struct archive_entry *){NULL})
                                : status;
}

static void next_block(pks_input *input)
{
    const void *block = NULL;
    int status = input->is_started ? ARCHIVE_OK : start_archive(input);
    if (status == ARCHIVE_OK)
        status = archive_read_data_block(input->archive, &block, &input->block_bytes, &(la_int64_t){0});
    input->block = block;
    if (status == ARCHIVE_OK)
        return;
    input->block_bytes = 0;
    input->has_ended = true;
    if (status == ARCHIVE_EOF || input->error)
        return;
    input->is_undecodable = true;
    if (input->has_read_all)
        input->is_cut_off = true;
    else
        pks_fail_input(&input->error, "%s is a damaged compressed file (%s); get a new copy", input->name,
                       archive_error_string(input->archive) ?: "no cause is given");
}

static ssize_t read_input(void *cookie, char *bytes, size_t size)
{
    pks_input *input = cookie;
    while (!input->block_bytes && !input->has_ended)
        next_block(input);
    size = MIN(size, input->block_bytes);
    if (input->error || (input->copy_fd >= 0 && !copy_out(input, input->block, size)))
        return -1;
    if (size == 0)
        return 0;
    memcpy(bytes, input->block, size);
    input->block += size;
    input->block_bytes -= size;
    input->has_data = true;
    return (ssize_t)size;
}

static int close_input(void *cookie)
{
    pks_input *input = cookie;
    archive_read_free(input->archive);
    gzclose(input->file);
    g_clear_error(&input->error);
    g_free(input);
    return 0;
}

pks_input *pks_input_open(const char *path, const char *name, int copy_fd, FILE **stream, GError **error)
{
    bool is_stdin = g_str_equal(path, "-");
    if (is_stdin && isatty(STDIN_FILENO)) {
        pks_fail_input(error, "%s is a terminal; pipe a capture in, or name a file", name);
        return NULL;
    }
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        pks_fail_input(error, "cannot open %s: %s", name, g_strerror(errno));
        return NULL;
    }
    posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);

    pks_input *input = g_new0(pks_input, 1);
    input->file = gzdopen(fd, "rb");
    input->archive = archive_read_new();
    input->name = name;
    input->copy_fd = copy_fd;
    *stream = fopencookie(input, "rb", (cookie_io_functions_t){.read = read_input, .close = close_input});
    setvbuf(*stream, input->stream_buffer, _IOFBF, BUFFER_BYTES);
    __fsetlocking(*stream, FSETLOCKING_BYCALLER);
    return input;
}

const GError *pks_input_error(const pks_input *input)
{
    return input->error;
}

bool pks_input_is_empty(const pks_input *input)
{
    return !input->has_data;
}

bool pks_input_is_compressed(const pks_input *input)
{
    return !gzdirect(input->file) || input->is_undecodable || archive_filter_count(input->archive) > 1;
}

bool pks_input_is_cut_off(const pks_input *input)
{
    return input->is_cut_off;
}

uint64_t pks_input_position(const pks_input *input)
{
    z_off_t offset = gzoffset(input->file);
    return offset < 0 ? 0 : (uint64_t)offset;
}
