#include "capture/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 256 << 10,
    MAX_LINKS = 40,
};

struct pks_output {
    char *name;
    FILE *stream;
    char *buffer;
    char *target; /* what the draft replaces; NULL when writing in place */
    char *draft;
    bool draft_is_linked, replaces_old_file;
    int write_errno;
};

static bool fail(const pks_output *output, int cause, GError **error)
{
    bool is_full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
    bool is_bad_path = !output->stream && !is_full;
    const char *remedy = is_full           ? "; free some space or write elsewhere"
                         : cause == ENOENT ? "; make its folder first"
                         : is_bad_path     ? "; choose another path"
                                           : "";
    return pks_fail(error, is_bad_path ? PKS_ERROR_INPUT : PKS_ERROR_SYSTEM, "cannot write %s: %s%s",
                    output->name, g_strerror(cause), remedy);
}

/* Unlike realpath(), this also follows a link to a file that does not exist yet. */
static char *follow_links(const char *path)
{
    char *target = g_strdup(path);
    for (int i = 0; i < MAX_LINKS; i++) {
        g_autofree char *next = g_file_read_link(target, NULL);
        if (!next)
            break;
        g_autofree char *folder = g_path_get_dirname(target);
        g_free(target);
        target = g_path_is_absolute(next) ? g_strdup(next) : g_build_filename(folder, next, NULL);
    }
    return target;
}

/* The draft has no name until the commit where the file system allows, so that a kill leaves nothing. */
static int open_draft(pks_output *output, const char *path, const struct stat *old)
{
    output->target = follow_links(path);
    output->replaces_old_file = old != NULL;
    g_autofree char *folder = g_path_get_dirname(output->target);
    output->draft = g_strdup_printf("%s/.pktsmith-%08x%08x", folder, g_random_int(), g_random_int());

    int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0) {
        fd = open(output->draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
        output->draft_is_linked = fd >= 0;
    }
    if (fd >= 0 && old) {
        /* Only root may keep another's ownership; for others the new file is rightly their own. */
        G_GNUC_UNUSED int ignored = fchown(fd, old->st_uid, old->st_gid);
        fchmod(fd, old->st_mode & ACCESSPERMS);
    }
    return fd;
}

static bool is_stdout(const struct stat *file)
{
    struct stat out;
    return fstat(STDOUT_FILENO, &out) == 0 && out.st_dev == file->st_dev && out.st_ino == file->st_ino;
}

static int open_descriptor(pks_output *output, const char *path)
{
    struct stat old;
    bool is_dash = g_str_equal(path, "-");
    if (!is_dash && stat(path, &old) != 0)
        return errno == ENOENT && *path ? open_draft(output, path, NULL) : -1;
    if (is_dash || is_stdout(&old))
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (!S_ISREG(old.st_mode))
        return open(path, O_WRONLY | O_CLOEXEC);
    return access(path, W_OK) == 0 ? open_draft(output, path, &old) : -1;
}

pks_output *pks_output_open(const char *path, GError **error)
{
    g_autoptr(pks_output) output = g_new0(pks_output, 1);
    output->name = g_strdup(g_str_equal(path, "-") ? "standard output" : path);
    int fd = open_descriptor(output, path);
    if (fd >= 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        close(fd);
        pks_fail_system(error, "cannot write %s: it is closed; name a file", output->name);
        return NULL;
    }
    if (fd < 0 || !(output->stream = fdopen(fd, "wb"))) {
        fail(output, errno, error);
        return NULL;
    }
    output->buffer = g_malloc(BUFFER_BYTES);
    setvbuf(output->stream, output->buffer, _IOFBF, BUFFER_BYTES);
    return g_steal_pointer(&output);
}

bool pks_output_write(pks_output *output, const void *bytes, size_t size, GError **error)
{
    if (!output->write_errno && fwrite_unlocked(bytes, 1, size, output->stream) != size)
        output->write_errno = errno;
    return !output->write_errno || fail(output, output->write_errno, error);
}

static bool put_draft_in_place(pks_output *output)
{
    int fd = fileno(output->stream);
    /* Without the sync, a crash could lose the old file and the new. */
    if (output->replaces_old_file && fsync(fd) != 0)
        return false;
    g_autofree char *unnamed = g_strdup_printf("/proc/self/fd/%d", fd);
    if (!output->draft_is_linked &&
        linkat(AT_FDCWD, unnamed, AT_FDCWD, output->draft, AT_SYMLINK_FOLLOW) != 0)
        return false;
    output->draft_is_linked = rename(output->draft, output->target) != 0;
    return !output->draft_is_linked;
}

bool pks_output_commit(pks_output *output, GError **error)
{
    if (output->write_errno)
        return fail(output, output->write_errno, error);
    if (fflush(output->stream) != 0 || (output->target && !put_draft_in_place(output)))
        return fail(output, errno, error);
    return true;
}

bool pks_output_is_in_place(const pks_output *output)
{
    return !output->target;
}

void pks_output_free(pks_output *output)
{
    if (!output)
        return;
    if (output->stream)
        fclose(output->stream);
    if (output->draft_is_linked)
        unlink(output->draft);
    g_free(output->buffer);
    g_free(output->draft);
    g_free(output->target);
    g_free(output->name);
    g_free(output);
}

bool pks_output_save(const char *path, const void *bytes, size_t size, GError **error)
{
    g_autoptr(pks_output) output = pks_output_open(path, error);
    return output && pks_output_write(output, bytes, size, error) && pks_output_commit(output, error);
}
