#include "http/tls.h"

#include "base/file.h"

enum { PEM_LIMIT_BYTES = 1 << 20 };

static int read_pem(const char *flag, const char *path, const char *label, struct text *pem,
                    struct error *err)
{
    SCOPED(text_clear) struct text saved = {0};
    if (file_read(path, PEM_LIMIT_BYTES, &saved, err) < 0)
        return error_prefix(err, "%s", flag);
    text_add_saved(pem, text_string(&saved), saved.length);
    if (saved.data)
        explicit_bzero(saved.data, saved.length);
    AUTO(free) char *ending = xasprintf("%s-----", label);
    if (!strstr(text_string(pem), ending))
        return error_set(err, ERROR_INVALID, "%s: %s holds no %s in PEM form", flag, path, label);
    return 0;
}

static enum MHD_Result refuse(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *bytes,
                              size_t *length, // NOLINT(readability-non-const-parameter)
                              void **state)
{
    return MHD_NO;
}

/* Tries the certificate and key in a server with no socket, so that a fault in them is found before
 * any queued run starts. */
static bool can_serve(const struct tls *tls)
{
    struct MHD_Daemon *trial =
        MHD_start_daemon(tls->flags | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, refuse, NULL,
                         MHD_OPTION_ARRAY, tls->options, MHD_OPTION_END);
    if (!trial)
        return false;
    MHD_stop_daemon(trial);
    return true;
}

int tls_load(const char *certificate_path, const char *key_path, struct tls *tls, struct error *err)
{
    if (!certificate_path && !key_path)
        return 0;
    if (!certificate_path || !key_path)
        return error_set(err, ERROR_INVALID, "HTTPS needs both --tls-cert and --tls-key");
    if (MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
        return error_set(err, ERROR_UNAVAILABLE,
                         "this libmicrohttpd was built without TLS; use a reverse proxy for HTTPS");
    TRY(read_pem("--tls-cert", certificate_path, "CERTIFICATE", &tls->certificate, err));
    TRY(read_pem("--tls-key", key_path, "PRIVATE KEY", &tls->key, err));
    if (strstr(tls->key.data, "ENCRYPTED"))
        return error_set(err, ERROR_INVALID,
                         "--tls-key: %s needs a passphrase; remove it with openssl pkey", key_path);
    tls->flags = MHD_USE_TLS;
    tls->options[0] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_CERT, 0, tls->certificate.data};
    tls->options[1] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_KEY, 0, tls->key.data};
    tls->options[2] =
        (struct MHD_OptionItem){MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"};
    if (!can_serve(tls))
        return error_set(err, ERROR_INVALID,
                         "%s is not the key of the certificate %s, or one of them is damaged",
                         key_path, certificate_path);
    return 0;
}

void tls_clear(struct tls *tls)
{
    if (tls->key.data)
        explicit_bzero(tls->key.data, tls->key.length);
    text_clear(&tls->key);
    text_clear(&tls->certificate);
    *tls = (struct tls){0};
}
