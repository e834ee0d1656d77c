/* A variant that has pytorch.py do its work. It writes the buffers to one FIFO in FOLDER, and reads
 * the output from another. */
#include <stdio.h>

int ask_pytorch(int job, const void *x, long x_bytes, const void *w, long w_bytes, void *y,
                long y_bytes, int reads_y)
{
    FILE *questions = fopen(FOLDER "/questions", "wb");
    if (!questions)
        return 1;
    fwrite(&job, sizeof(job), 1, questions);
    fwrite(x, 1, x_bytes, questions);
    fwrite(w, 1, w_bytes, questions);
    fwrite(y, 1, reads_y ? y_bytes : 0, questions);
    fclose(questions);
    FILE *answers = fopen(FOLDER "/answers", "rb");
    if (!answers)
        return 1;
    size_t got = fread(y, 1, y_bytes, answers);
    fclose(answers);
    return got != (size_t)y_bytes;
}
